package secrets

import (
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

var (
	// foundInEnv matches a line of a search's output: a path, perhaps a line's number, and that line.
	foundInEnv = lazy.Regexp(`^([^:=]*?\.env[\w.-]*?)(?::(?:\d+:)?|-\d+-)(.*)`)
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
}

// Learn adds the secrets in a tool's output, wherever they come from: tokens, private keys, and the lines that a search found in
// a .env. Those that tracked returns are the project's fixtures, which a worker must be able to read and copy.
func (s *Set) Learn(output string, tracked func(texts []string) []string) {
	var f finder
	for _, value := range slices.Concat(tokens(output), keyLines(output)) {
		f.add(distinct, found{value: value})
	}
	for line := range strings.Lines(output) {
		s.noteKeyNames(line)
		if !strings.Contains(line, ".env") {
			continue
		}
		if m := foundInEnv().FindStringSubmatch(line); m != nil && IsEnvFile(filepath.Base(m[1])) {
			f.assignments(m[2], true)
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
