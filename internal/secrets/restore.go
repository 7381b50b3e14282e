package secrets

import (
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

// maxEdited is more than a model can have read of a file.
const maxEdited = 64 << 20

var (
	anyMask = lazy.Regexp(`\[redacted(:[0-9a-f]{8})?\]`)
	// ownMask also matches a mask whose brackets are escaped for sed.
	ownMask     = lazy.Regexp(`redacted:[0-9a-f]{8}`)
	keyMask     = lazy.Regexp(`\[redacted\\?\]`)
	assignedKey = lazy.Regexp(`(?i)(api[_-]?key|auth[_-]?token)["']?[ \t]*[:=][ \t]*["']?\[redacted\]`)
	punctuation = strings.NewReplacer(" ", "", "\t", "", `"`, "", "'", "", "#", "", "\ufeff", "", "export ", "")
)

// Restore puts the secrets back in a text that is to go into a file. It fails for a secret that the file does not have
// already, since that would be copied where it may be committed.
func (s *Set) Restore(path, text string) (_ string, ok bool) {
	masks := anyMask().FindAllStringIndex(text, -1)
	if masks == nil {
		return text, true
	}
	present := string(ReadTarget(path, maxEdited))
	s.mu.Lock()
	defer s.mu.Unlock()
	held := map[string][]string{}
	for _, secret := range s.secrets {
		if mask := s.maskOf(secret.value); strings.Contains(present, secret.text()) && !slices.Contains(held[mask], secret.value) {
			held[mask] = append(held[mask], secret.value)
		}
	}
	var restored strings.Builder
	end := 0
	for _, at := range masks {
		mask, lead := text[at[0]:at[1]], lastLine(text[:at[0]])
		values := held[mask]
		if mask == KeyMask {
			// All keys have this mask, and honest code may have it too, so the start of its line must tell.
			values = slices.DeleteFunc(slices.Clone(values), func(key string) bool { return !follows(present, lead, key) })
		}
		switch {
		case len(values) == 1:
			mask = values[0]
		case len(values) == 0 && follows(present, lead, mask): // the file has this very text
		case mask != KeyMask || len(held) > 0 || IsEnvFile(filepath.Base(path)):
			return "", false
		}
		restored.WriteString(text[end:at[0]] + mask)
		end = at[1]
	}
	return restored.String() + text[end:], true
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

// follows reports whether a line of text has value behind lead, whatever the quotes, the spaces and the secrets before it.
func follows(text, lead, value string) bool {
	if masks := anyMask().FindAllStringIndex(lead, -1); masks != nil {
		lead = lead[masks[len(masks)-1][1]:]
	}
	for line := range strings.Lines(text) {
		if strings.Contains(line, value) && strings.Contains(punctuation.Replace(line), punctuation.Replace(lead+value)) {
			return true
		}
	}
	return false
}

// HasMask reports whether a command holds a mask in place of a secret. Nobody can tell where a command would write it.
func (s *Set) HasMask(command string) bool {
	if !strings.Contains(command, "redacted") {
		return false
	}
	if ownMask().MatchString(command) || assignedKey().MatchString(command) {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, at := range keyMask().FindAllStringIndex(command, -1) {
		if m := setsName().FindStringSubmatch(lastLine(command[:at[0]])); m != nil && s.keyNames[m[1]] {
			return true
		}
	}
	for path, f := range s.files {
		// Many files are called config, and so is much else.
		if name := filepath.Base(path); f.hasSecret && strings.Contains(name, ".") && strings.Contains(command, name) {
			return keyMask().MatchString(command)
		}
	}
	return false
}
