package secrets

import (
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"troupe/internal/lazy"
)

// found is a secret. One that could be an ordinary word is masked only between before and after.
type found struct{ before, value, after string }

var (
	// assignment matches up to the value in a .env, in INI, TOML, YAML or JSON, in a connection string and in a query.
	assignment = lazy.Regexp(`([A-Za-z_][\w.-]*)(?:["']?[ \t]*=>?|["'][ \t]*:|:[ \t]|" value=)[ \t]*`)
	// startsLine matches what may come before a name whose value is the rest of the line.
	startsLine = lazy.Regexp(`^[\s#;-]*((export|set)\s+)?(//\S*:)?$`)
	quoted     = lazy.Regexp(`^(?s)(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|` + "`([^`]*)`)")
	comment    = lazy.Regexp(`\s+#.*`)
	// labelled matches a secret in Maven's XML, a .yarnrc and an HTTP header.
	labelled = lazy.Regexp(`(?i)(<(?:password|passphrase)>\s*|</name>\s*<value>(?:(?:basic|bearer) )?|_auth(?:Token)?"[ \t]+"|` +
		`authorization["']?[ \t]*[:=][ \t]*["']?(?:basic|bearer) )([^\s<"'=:][^\s<"]*)`)
	// netrcEntry tells a .netrc under another name.
	netrcEntry    = lazy.Regexp(`(?m)^[ \t]*machine[ \t]+\S+\s+(login|password)\s`)
	netrcPassword = lazy.Regexp(`((?:^|\s)password[ \t]+"?)([^\s"]+)`)
	fishSet       = lazy.Regexp(`\bset(?:[ \t]+-[\w-]+)*[ \t]+((\w+)[ \t]+["']?)([^\s"'(][^\s"']*)`)
	fishUniversal = lazy.Regexp(`(?m)^SETUVAR(?: --\w+)* (\w+):(\S+)`)
	userInfo      = lazy.Regexp(`://([^\s:/@"']*)(?::([^\s/"']*))?@`)
	webhook       = lazy.Regexp(`https://\S*hook[^\s"']*/([\w-]{20,})`)
)

type finder []found

// inVariable finds the secrets in a variable of the environment.
func inVariable(name, value string) []found {
	var f finder
	f.named(name, name+"=", strings.TrimSpace(value))
	if strings.Contains(value, "=") || strings.Contains(value, `":`) {
		f.assignments(value, false)
	}
	f.anywhere(value)
	return f
}

// inFile finds the secrets in a .env, or in a file of settings in any of the usual formats.
func inFile(path, text string) []found {
	var f finder
	if text = strings.TrimPrefix(text, "\ufeff"); !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	name := filepath.Base(path)
	f.assignments(text, IsEnvFile(name))
	f.anywhere(text)
	if !IsEnvFile(name) {
		matches := labelled().FindAllStringSubmatch(text, -1)
		if strings.Contains(name, "netrc") || netrcEntry().MatchString(text) {
			matches = append(matches, netrcPassword().FindAllStringSubmatch(text, -1)...)
		}
		for _, m := range matches {
			f.add(rankOfPassword(m[2]), found{before: strings.TrimLeft(m[1], " \t\r\n"), value: m[2]})
		}
	}
	if whole := strings.TrimSpace(text); len(whole) >= 16 && !strings.ContainsAny(strings.TrimRight(whole, "="), " \n=:") {
		f.add(rankOfPassword(whole), found{value: whole}) // such as Rails's master.key
	}
	if strings.HasSuffix(name, "pgpass") {
		for line := range strings.Lines(text) {
			if fields := strings.SplitN(strings.TrimSpace(line), ":", 5); len(fields) == 5 {
				f.add(rankOfPassword(fields[4]), found{before: fields[3] + ":", value: fields[4]})
			}
		}
	}
	if strings.HasSuffix(name, ".fish") {
		for _, m := range fishSet().FindAllStringSubmatch(text, -1) {
			f.named(m[2], m[1], m[3])
		}
	}
	if name == "fish_variables" {
		for _, m := range fishUniversal().FindAllStringSubmatch(text, -1) {
			f.named(m[1], m[1]+":", m[2])
			if value, err := strconv.Unquote(`"` + m[2] + `"`); err == nil { // fish stores a hyphen as \x2d
				f.named(m[1], m[1]+"=", value)
			}
		}
	}
	if isShellFile(name) { // these values are code
		f = slices.DeleteFunc(f, func(secret found) bool { return strings.HasPrefix(secret.value, "$") })
	}
	return f
}

func isShellFile(name string) bool {
	return slices.Contains([]string{".envrc", ".sh", ".bash", ".zsh", ".fish"}, filepath.Ext(name)) ||
		slices.ContainsFunc(shellFiles, func(path string) bool { return filepath.Base(path) == name })
}

func (f *finder) add(r rank, secret found) {
	switch r {
	case distinct:
		*f = append(*f, found{value: secret.value})
	case wordlike:
		*f = append(*f, secret)
	case ordinary:
	}
}

// assignments also finds those inside values, such as the password in a connection string.
func (f *finder) assignments(text string, isEnv bool) {
	for _, at := range assignment().FindAllStringSubmatchIndex(text, -1) {
		name, before, rest := text[at[2]:at[3]], text[at[0]:at[1]], text[at[1]:]
		lead := text[max(0, at[0]-200):at[0]]
		value, _, _ := strings.Cut(rest, "\n")
		if m := quoted().FindStringSubmatch(rest); m != nil {
			value, before = m[1]+m[2]+m[3], before+rest[:1]
			f.named(name, name+"=", strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`).Replace(value)) // as `env` prints it
		} else if startsLine().MatchString(lead[strings.LastIndexByte(lead, '\n')+1:]) {
			value = strings.TrimSpace(comment().ReplaceAllString(value, ""))
			if !isEnv && strings.ContainsAny(value, "([{") && !isRandom(value) && !has(value, unicode.IsDigit) {
				continue // code
			}
		} else if end := strings.IndexAny(value, " \t\r;&,\"'}"); end >= 0 {
			value = value[:end]
		}
		f.named(name, before, value)
		if isEnv && isRandom(value) && !isPath(value) && !describesSecret().MatchString(name) {
			f.add(distinct, found{value: value})
		}
	}
}

// named takes a value line by line, since tools number lines and change their ends.
func (f *finder) named(name, before, value string) {
	if strings.HasPrefix(value, "{") && strings.Contains(value, `":`) || strings.HasPrefix(value, "-----BEGIN") {
		return // its parts are found by themselves
	}
	lines := []string{value}
	if strings.ContainsAny(value, "\n\\") {
		lines = lineBreak().Split(value, -1)
	}
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if r := rankOf(name, line); r == distinct || len(lines) == 1 {
			f.add(r, found{before: before, value: line})
		}
	}
}

// anywhere finds what is a secret by its form.
func (f *finder) anywhere(text string) {
	if len(text) < 8 {
		return
	}
	for _, m := range userInfo().FindAllStringSubmatch(text, -1) {
		user, password := m[1], m[2]
		if password != user {
			f.add(rankOfPassword(password), found{before: "://" + user + ":", value: password, after: "@"})
		}
		if decoded, err := url.PathUnescape(password); err == nil && decoded != password && rankOfPassword(decoded) == distinct {
			f.add(distinct, found{value: decoded})
		}
		if len(user) >= 16 && has(user, unicode.IsDigit) && rankOfPassword(password) == ordinary {
			f.add(rankOfPassword(user), found{value: user}) // a token in the user's place
		}
	}
	for _, m := range webhook().FindAllStringSubmatch(text, -1) {
		f.add(distinct, found{value: m[1]})
	}
	for _, value := range slices.Concat(tokens(text), keyLines(text)) {
		f.add(distinct, found{value: value})
	}
}
