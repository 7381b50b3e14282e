package secrets

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"troupe/internal/lazy"
)

var (
	// token matches the forms that services give their tokens so that scanners find them.
	token = lazy.Regexp(`\b(?:(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|xox[abprs]-|[sr]k_(?:live|test)_|whsec_|sk-|AIza)[\w-]{20,}|` +
		`A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})`)
	// tokenPart matches what a token has, and a name such as npm_package_devDependencies_vue3 lacks.
	tokenPart = lazy.Regexp(`\d[A-Za-z]*\d[A-Za-z]*\d|(?:[A-Z][a-z\d]*){6}|[a-z]\d[A-Za-z]{2}`)
	keyHeader = lazy.Regexp(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----`)
	// keyLine allows for a tool's prefix, and for the quotes of a key in source code.
	keyLine   = lazy.Regexp(`([A-Za-z0-9/][A-Za-z0-9+/]{7,}=*)[\s"'` + "`" + `,;+\\$]*$`)
	lineBreak = lazy.Regexp(`\r?\n|(?:\\r)?\\n`)
)

// tokens finds the tokens of well-known services.
func tokens(text string) (all []string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'/:=,", r) }) {
		if len(word) < 20 {
			continue
		}
		for _, value := range token().FindAllString(word, -1) {
			if (has(value, unicode.IsDigit) || has(value, unicode.IsUpper)) && tokenPart().MatchString(value) && !strings.Contains(value, "EXAMPLE") {
				all = append(all, value)
			}
		}
	}
	return all
}

// keyLines finds the bodies of private keys, whose ends may be cut off. Code that only names a header has no body.
func keyLines(text string) (all []string) {
	if !strings.Contains(text, "PRIVATE KEY") {
		return nil
	}
	const maxHeaders, minFirst = 5, 40
	for _, rest := range keyHeader().Split(text, -1)[1:] {
		rest, _, ended := strings.Cut(rest, "-----END ")
		var body []string
		lines := lineBreak().Split(rest, -1)
		if len(lines) == 1 && ended { // as an unquoted `echo` prints it
			lines = strings.Fields(rest)
		}
		for i, line := range lines {
			m := keyLine().FindStringSubmatch(line)
			if m != nil && !strings.Contains(line, "DEK-Info") && (body != nil || len(m[1]) >= minFirst || ended && isBase64(m[1])) {
				body = append(body, m[1])
			} else if body != nil && strings.Trim(line, "\"'+, \t") != "" || body == nil && i >= maxHeaders {
				break
			}
		}
		all = append(all, body...)
	}
	return all
}

// isBase64 tells a short line of a key from a name in code.
func isBase64(word string) bool { return len(word) >= 16 && tokenPart().MatchString(word) }

// HasPrivateKey reports whether a text has the body of a private key.
func HasPrivateKey(text string) bool { return len(keyLines(text)) > 0 }

// HasToolToken reports whether a file has a tool's settings, which are committed as a rule, and a literal secret among them.
func HasToolToken(path, text string) bool {
	return slices.Contains(toolSettings, filepath.Base(path)) && len(inFile(path, text)) > 0
}
