package secrets

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"troupe/internal/lazy"
)

var (
	secretName = lazy.Regexp(`(?i)passw(or)?d|passphrase|^bundle_\w+__(com|org|net|io|dev)$|` +
		`(secret|token|(api|access|secret|private|master|signing|encryption)[_.-]?key|(^|[_.-])(pass|pw|pwd|pat|auth|salt|credentials?))` +
		`([_.-]?(\d+|base|value|old|new|prod|production|staging|dev|test|live|ro|rw))?$`)
	// keyName matches names that may be a secret's, if the value is long and has digits.
	keyName = lazy.Regexp(`(?i)key|secret|token([^i]|$)|webhook`)
	// describesSecret matches the names of settings about a secret, such as TOKEN_TTL or PASSWORD_FILE.
	describesSecret = lazy.Regexp(`(?i)[_.-](file|path|dir|ttl|name|length|size|limit|type|header|prefix|expiry|expires(_in)?|expiration|lifetime|` +
		`region|issuer|audience|version|hasher|rounds|regex|pattern|timeout|` +
		`endpoint|ur[il]|host|field|algorithm|provider|backend|method|mode|policy|env|cmd|command|user|username)$|public|publishable`)
	// placeholder matches defaults that everybody knows, settings' words, and what stands for a value to come.
	placeholder = lazy.Regexp(`(?i)^((test|admin|root|pass|password|passwd|secret|token|user|guest|dev|local|localhost|default|example|postgres|` +
		`postgresql|mysql|mariadb|mongo|mongodb|redis|rabbitmq|minio|minioadmin|true|false|yes|no|on|off|none|null|nil|enabled|disabled|` +
		`required|optional|basic|development|production|todo|x-oauth-basic)(1|123|1234)?|change.?(me|it|this).*|(your|replace)[_ -].*|` +
		`x+|\*+|\.+|<.*>|\$\{.*\}|\$\(.*|(?-i:\$[A-Z_][A-Z0-9_]*)|\{\{.*|%\w+%)$`)
	base64Text   = lazy.Regexp(`^[\w+/-]{20,}=*$`)
	relativePath = lazy.Regexp(`^(~|\.\.?|\$\w+|\$\{\w+\})/`)
)

// nameParts spare most names the patterns, which every spawn would pay for.
var nameParts = []string{"pass", "pw", "pat", "secret", "token", "key", "auth", "salt", "credential", "webhook", "bundle_"}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// rank says how sure it is that a value is a secret, and so where it is masked.
type rank int

const (
	ordinary rank = iota
	// wordlike could be an ordinary word elsewhere, so it is masked only behind its name.
	wordlike
	distinct
)

// rankOf judges a value by itself and by its name.
func rankOf(name, value string) rank {
	switch {
	case len(value) < 4 || !containsAny(strings.ToLower(name), nameParts) || describesSecret().MatchString(name):
		return ordinary
	case secretName().MatchString(name):
		return rankOfPassword(value)
	case len(value) >= 16 && has(value, unicode.IsDigit) && has(value, unicode.IsLetter) && keyName().MatchString(name) &&
		!strings.ContainsAny(value, " .") && !isPath(value):
		return distinct
	}
	return ordinary
}

// rankOfPassword judges a value that stands where a secret does.
func rankOfPassword(value string) rank {
	letters, digits := has(value, unicode.IsLetter), has(value, unicode.IsDigit)
	symbols := strings.ContainsAny(value, "!#$%&*+=?@^~")
	switch {
	case value == "" || placeholder().MatchString(value) || isPath(value) || strings.Contains(value, "://") ||
		strings.Contains(value, maskStart) || !letters && len(value) < 6:
		return ordinary
	case len(value) >= 16 && !strings.ContainsAny(value, "_-"): // longer than words are
		return distinct
	case strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_-") == "": // such as myapp_development
		return wordlike
	case len(value) >= 12 || len(value) >= 6 && letters && (digits || symbols):
		return distinct
	}
	return wordlike
}

// isPath must tell a path from base64, which may begin with a slash.
func isPath(value string) bool {
	if !strings.HasPrefix(value, "/") {
		return relativePath().MatchString(value)
	}
	_, err := os.Lstat(value)
	return err == nil || !isRandom(value)
}

// isRandom reports whether a value is a secret whatever its name: long, and switching between cases and digits as no words do.
func isRandom(value string) bool {
	if !base64Text().MatchString(value) {
		return false
	}
	classes := []func(rune) bool{unicode.IsLower, unicode.IsUpper, unicode.IsDigit}
	switches, last := 0, -1
	for _, r := range value {
		if class := slices.IndexFunc(classes, func(is func(rune) bool) bool { return is(r) }); class != last {
			switches, last = switches+1, class
		}
	}
	return switches*5 >= len(value)*2 && has(value, unicode.IsLower) && has(value, unicode.IsUpper) && has(value, unicode.IsDigit)
}

func has(text string, class func(rune) bool) bool { return strings.ContainsFunc(text, class) }
