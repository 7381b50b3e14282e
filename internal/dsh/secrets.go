package dsh

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var secretName = regexp.MustCompile(`(?i)(_KEY|APIKEY|TOKEN|SECRET|PASSWORD)$`)

// minSecret keeps a value such as "1" or "true" from being cut out of every text.
const minSecret = 8

// Secrets are the values that must reach no file and no message, longest first.
func (l Launch) Secrets() []string {
	var secrets []string
	for name, value := range l.Env {
		if value = strings.TrimSpace(value); secretName.MatchString(name) && len(value) >= minSecret {
			secrets = append(secrets, value)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

// Redactor replaces the launch's secrets in a text.
func (l Launch) Redactor() func(string) string {
	secrets := l.Secrets()
	return func(text string) string {
		for _, secret := range secrets {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
		return text
	}
}
