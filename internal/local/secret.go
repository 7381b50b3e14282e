package local

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"troupe/internal/secrets"
)

var (
	credentialFile = regexp.MustCompile(`(^|/)([._]netrc|\.pgpass|\.git-credentials|\.aws/credentials|\.credentials\.yaml)$`)
	keyStore       = regexp.MustCompile(`(?i)\.(p12|pfx|jks|keystore|ppk)$`)
	// toolSettings are committed as a rule, unless they have a literal token.
	toolSettings = regexp.MustCompile(`^\.(envrc|npmrc|pypirc|yarnrc\.yml)$`)
	literalToken = regexp.MustCompile(`(?im)^[^#;\n]*(token|password|secret|api_?key|_auth)["']?[ \t]*[=:][ \t]*["']?[\w+/=.-]{8,}`)
	// privateKey wants a body, so that code which only names the header passes. In JSON a line break is \n.
	privateKey = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn]|[\w-]+: .*)*[A-Za-z0-9+/]{40}`)
	testFile   = regexp.MustCompile(`(?i)(^|/)(tests?|specs?|__tests__|e2e)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$`)
)

// secretIn gives the reason, if any, to take a file for a secret. Tests may have secrets of their own, but not the user's keys.
func secretIn(path string, content []byte, keys []string) reason {
	name := filepath.Base(path)
	switch {
	case slices.ContainsFunc(keys, func(key string) bool { return bytes.Contains(content, []byte(key)) }):
		return providerKey
	case isFixture(path):
		return ""
	case secrets.IsEnvFile(name), credentialFile.MatchString(path),
		toolSettings.MatchString(name) && literalToken.Match(content):
		return secret
	case !testFile.MatchString(path) && (keyStore.MatchString(name) || privateKey.Match(content)):
		return secret
	}
	return ""
}

// distinctive drops the words that stand for a key at a local server, such as "not-needed", which honest code has too.
func distinctive(keys []string) []string {
	return slices.DeleteFunc(keys, func(key string) bool { return len(key) < 20 && !strings.ContainsAny(key, "0123456789") })
}

// readStart is up to limit bytes of a file, or none if it cannot be read. It follows no link, and waits for no pipe.
func readStart(path string, limit int64) []byte {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(file, limit)) // git reports a file that it cannot read
	return content
}
