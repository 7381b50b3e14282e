// Package secrets knows where the user keeps credentials, what looks like one, and how to keep it from a model.
package secrets

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
)

const maskStart = "[redacted"

// KeyMask stands where a provider's key was. Any other secret has a mask of its own, so that a write can put it back.
const KeyMask = maskStart + "]"

// Replacement is a text, and what stands for it.
type Replacement [2]string

// Set is the secrets that a run may meet. It only grows, since an old value may still be printed.
type Set struct {
	salt string
	keys []string

	mu sync.Mutex
	// secrets are sorted longest first, since one may hold another.
	secrets []found
	known   map[found]bool
	// exempt texts look like secrets in output, and are none.
	exempt map[string]bool
	// keyNames are the settings that output has shown with a provider's key.
	keyNames map[string]bool
	files    map[string]*file
	trees    []*tree
}

// NewSet has the provider keys, and the secrets in an environment and in its user's settings for builds.
// Under one salt a secret always has the same mask, which tells nothing of it.
func NewSet(salt string, providerKeys []string, env map[string]string) *Set {
	s := &Set{
		salt: salt, keys: providerKeys,
		known: map[found]bool{}, exempt: map[string]bool{}, keyNames: map[string]bool{}, files: map[string]*file{},
	}
	for _, key := range providerKeys {
		s.add(found{value: key})
	}
	for name, value := range env {
		s.add(inVariable(name, value)...)
	}
	for _, path := range expand(env, shellFiles...) {
		s.files[path] = &file{} // left to Refresh, since they are long, and what they export is in env
	}
	s.WatchFiles(buildSettings(env)...)
	return s
}

func (s *Set) add(secrets ...found) {
	for _, secret := range secrets {
		if s.known[secret] {
			continue
		}
		s.known[secret] = true
		at, _ := slices.BinarySearchFunc(s.secrets, secret, func(a, b found) int {
			return cmp.Or(cmp.Compare(len(b.value), len(a.value)), cmp.Compare(a.before, b.before), cmp.Compare(a.value, b.value))
		})
		s.secrets = slices.Insert(s.secrets, at, secret)
	}
}

func (s *Set) maskOf(value string) string {
	if slices.Contains(s.keys, value) {
		return KeyMask
	}
	hash := hmac.New(sha256.New, []byte(s.salt))
	hash.Write([]byte(value))
	return fmt.Sprintf("%s:%x]", maskStart, hash.Sum(nil)[:4])
}

func (f found) text() string { return f.before + f.value + f.after }

// Replacements mask a text when they are made in order.
func (s *Set) Replacements() []Replacement {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Replacement, len(s.secrets))
	for i, secret := range s.secrets {
		all[i] = Replacement{secret.text(), secret.before + s.maskOf(secret.value) + secret.after}
	}
	return all
}

// Len changes whenever Replacements do.
func (s *Set) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.secrets)
}

// Mask replaces the secrets in a text.
func (s *Set) Mask(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range s.secrets {
		if strings.Contains(text, secret.text()) {
			text = strings.ReplaceAll(text, secret.text(), secret.before+s.maskOf(secret.value)+secret.after)
		}
	}
	return text
}
