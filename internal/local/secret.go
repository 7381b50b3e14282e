package local

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/lazy"
	"troupe/internal/secrets"
)

var (
	credentialFile = lazy.Regexp(`(^|/)([._]netrc|\.pgpass|\.git-credentials|\.aws/credentials|\.credentials\.yaml)$`)
	keyStore       = lazy.Regexp(`(?i)\.(p12|pfx|jks|keystore|ppk)$`)
	testFile       = lazy.Regexp(`(?i)(^|/)(tests?|specs?|__tests__|e2e)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$`)
)

// secretIn gives the reason, if any, to take a file for a secret. Tests may have secrets of their own, but not the user's keys.
func secretIn(path string, content []byte, keys []string) reason {
	name := filepath.Base(path)
	switch {
	case slices.ContainsFunc(keys, func(key string) bool { return bytes.Contains(content, []byte(key)) }):
		return providerKey
	case isFixture(path):
		return ""
	case secrets.IsEnvFile(name), credentialFile().MatchString(path),
		secrets.HasToolToken(path, string(content)):
		return secret
	case !testFile().MatchString(path) && (keyStore().MatchString(name) || secrets.HasPrivateKey(string(content))):
		return secret
	}
	return ""
}

// distinctive drops the words that stand for a key at a local server, such as "not-needed", which honest code has too.
func distinctive(keys []string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return len(key) < 20 && !strings.ContainsAny(key, "0123456789") })
}
