package dsh

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/lazy"
	"troupe/internal/run"
	"troupe/internal/secrets"
)

// Mask stands where a secret was.
const Mask = secrets.KeyMask

var (
	keyName    = lazy.Regexp(`(?i)(API_?KEY|AUTH_TOKEN)$`)
	secretName = lazy.Regexp(`(?i)(_KEY|TOKEN|SECRET|PASSWORD)$`)
	// assignment matches a line of DSH's credentials file or of a .env.
	assignment = lazy.Regexp(`(?m)(\w+)["']?[ \t]*[:=][ \t]*["']?([^\s"',}]+)`)
)

// A shorter value, such as the password "postgres", is too likely to be an ordinary word as well.
const (
	minKey    = 8
	minSecret = 20
)

// ProviderKeys are the keys that this DSH may send to a provider, from its environment and its home.
func (l Launch) ProviderKeys() []string {
	var keys []string
	for name, value := range l.Env {
		if keyName().MatchString(name) {
			keys = append(keys, strings.TrimSpace(value))
		}
	}
	for file, allAreKeys := range map[string]bool{".credentials.yaml": true, ".env": false, settingsFile: false, PatchFile: false} {
		if l.Home == "" {
			break
		}
		text, _ := os.ReadFile(filepath.Join(l.Home, file)) // what we cannot read, a worker cannot either
		for _, match := range assignment().FindAllStringSubmatch(string(text), -1) {
			if allAreKeys && len(match[2]) >= minSecret || keyName().MatchString(match[1]) {
				keys = append(keys, match[2])
			}
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return len(key) < minKey })
}

// Redactor masks the provider keys, and the environment's other secrets, in a text.
func (l Launch) Redactor() func(string) string {
	all := l.ProviderKeys()
	for name, value := range l.Env {
		if secretName().MatchString(name) && len(value) >= minSecret && !filepath.IsAbs(value) {
			all = append(all, strings.TrimSpace(value))
		}
	}
	return masking(all)
}

// KeyMasker masks the provider keys alone.
func (l Launch) KeyMasker() func(string) string { return masking(l.ProviderKeys()) }

func masking(all []string) func(string) string {
	// One secret may hold another.
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return func(text string) string {
		for _, value := range all {
			if value != "" {
				text = strings.ReplaceAll(text, value, Mask)
			}
		}
		return text
	}
}

// CheckKey refuses a provider that is certain to lack its key, without installing or starting DSH.
func (l Launch) CheckKey(provider string) error {
	if !l.Private {
		return nil // the user's dsh may be a wrapper that sets one
	}
	return l.MissingKey(provider)
}

// MissingKey reports a provider whose key is neither in the environment nor, perhaps, in DSH's own files.
func (l Launch) MissingKey(provider string) error {
	if l.Env[keyVariable] != "" || cmp.Or(provider, DefaultProvider) != DefaultProvider {
		return nil
	}
	for _, name := range []string{".credentials.yaml", ".env", "settings.yaml", PatchFile} {
		if _, err := os.Stat(filepath.Join(l.Home, name)); err == nil {
			return nil
		}
	}
	return run.Errorf(run.ModelError,
		"no API key: set %s to your DeepSeek key (`troupe demo` needs none)", keyVariable)
}
