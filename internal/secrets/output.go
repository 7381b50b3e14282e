package secrets

import (
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

var (
	// foundIn matches a line of a search's output: a path, perhaps a line's number, and that line.
	foundIn = lazy.Regexp(`^([^:=]*?\.env[\w.-]*?|[^:=\s]*?\.\w+)(?::(?:\d+:)?|-\d+-)(.*)`)
	// lastName matches a name, and the punctuation between it and its value in any syntax.
	lastName = lazy.Regexp(`([A-Za-z_](?:[\w.-]*\w)?)[^\w\n]{1,12}$`)
	// setsName matches the name of a setting, at the end of what comes before its value.
	setsName = lazy.Regexp(`([A-Za-z_][\w.-]*)["']?[ \t]*[:=][ \t]*["']?$`)
)

// Exempt keeps Learn from masking what the model has itself written, such as a dummy token for a test.
func (s *Set) Exempt(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range slices.Concat(tokens(text), keyLines(text)) {
		s.exempt[value] = true
	}
	for _, secret := range urlPasswords(text) {
		s.exempt[secret.text()] = true
	}
}

// Learn adds the secrets in a tool's output, wherever they come from: tokens, private keys, passwords in URLs, and the lines that
// a search found in a .env or the like. Those that tracked returns are the project's fixtures, which a worker must be able to read and copy.
func (s *Set) Learn(output string, tracked func(texts []string) []string) {
	f := finder(slices.Concat(urlPasswords(output), s.respelled(output)))
	for _, value := range slices.Concat(tokens(output), keyLines(output)) {
		f.add(distinct, found{value: value})
	}
	for line := range strings.Lines(output) {
		s.noteKeyNames(line)
		if path, _, _ := strings.Cut(line, ":"); !mayNameSecrets(path) {
			continue
		}
		if m := foundIn().FindStringSubmatch(line); m != nil && mayHoldSecrets(m[1]) {
			f.assignments(m[2], IsEnvFile(filepath.Base(m[1])))
			f.anywhere(m[2])
		}
	}
	s.mu.Lock()
	f = slices.DeleteFunc(f, func(secret found) bool { return s.known[secret] || s.exempt[secret.text()] })
	s.mu.Unlock()
	if len(f) == 0 {
		return
	}
	texts := make([]string, len(f))
	for i, secret := range f {
		texts[i] = secret.text()
	}
	fixtures := tracked(texts) // without the lock, since it may be slow
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range fixtures {
		s.exempt[text] = true
	}
	s.add(slices.DeleteFunc(f, func(secret found) bool { return s.exempt[secret.text()] })...)
}

// urlPasswords are masked only in their URLs, and are no words or code, since any output may have those.
func urlPasswords(text string) (all []found) {
	if !strings.Contains(text, "@") {
		return nil
	}
	for _, m := range userInfo().FindAllStringSubmatch(text, maxNamed) {
		if m[2] != m[1] && rankOfPassword(m[2]) == distinct && !strings.ContainsAny(m[2], `{}<>()[]$\`) {
			all = append(all, found{before: "://" + m[1] + ":", value: m[2], after: "@"})
		}
	}
	return all
}

// respelled finds the known secrets that could be words behind their own name or any secret's, however the output writes that.
func (s *Set) respelled(output string) (all []found) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := map[found]bool{}
	for _, secret := range s.secrets {
		if secret.before == "" || len(secret.value) < 4 || !strings.Contains(output, secret.value) {
			continue
		}
		own := lastName().FindStringSubmatch(secret.before)
		leads := strings.Split(output, secret.value)
		for _, lead := range leads[:len(leads)-1] {
			m := lastName().FindStringSubmatch(lead[max(0, len(lead)-100):])
			if m == nil || !secretName().MatchString(m[1]) && (own == nil || secret.after != "" || !strings.EqualFold(own[1], m[1])) {
				continue
			}
			if again := (found{before: m[0], value: secret.value}); !seen[again] {
				seen[again], all = true, append(all, again)
			}
		}
	}
	return all
}

// noteKeyNames remembers the setting that has a provider's key, whose mask looks like ordinary text.
func (s *Set) noteKeyNames(line string) {
	for _, key := range s.keys {
		if lead, _, ok := strings.Cut(line, key); ok {
			if m := setsName().FindStringSubmatch(lead); m != nil {
				s.mu.Lock()
				s.keyNames[m[1]] = true
				s.mu.Unlock()
			}
		}
	}
}
