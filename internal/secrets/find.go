package secrets

import (
	"net/url"
	"path/filepath"
	"strings"
	"unicode"
)

// found is a secret. One that could be an ordinary word is masked only between before and after.
type found struct{ before, value, after string }

var (
	// assignment matches up to the value in a .env, in INI, TOML, YAML or JSON, in a connection string and in a query.
	assignment = lazy(`([A-Za-z_][\w.-]*)(?:["']?[ \t]*=>?|["'][ \t]*:|:[ \t]|" value=)[ \t]*`)
	// startsLine matches what may come before a name whose value is the rest of the line.
	startsLine = lazy(`^[\s#;-]*((export|set)\s+)?(//\S*:)?$`)
	quoted     = lazy(`^(?s)(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|` + "`([^`]*)`)")
	comment    = lazy(`\s+#.*`)
	// labelled matches a secret in Maven's XML, a .netrc, a .yarnrc and an HTTP header.
	labelled = lazy(`(?im)(<(?:password|passphrase)>\s*|</name>\s*<value>|(?:^|\s)password[ \t]+"?|_auth(?:Token)?"[ \t]+"|\b(?:basic|bearer) )([^\s<"=:][^\s<"]*)`)
	userInfo = lazy(`://([^\s:/@"']*)(?::([^\s/"']*))?@`)
	webhook  = lazy(`https://\S*hook[^\s"']*/([\w-]{20,})`)
	// token matches the forms that services give their tokens so that scanners find them.
	token = lazy(`\b(?:(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|xox[abprs]-|[sr]k_(?:live|test)_|whsec_|sk-|AIza)[\w-]{20,}|` +
		`A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})`)
	privateKey = lazy(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(.*?)-----END `)
	lineBreak  = lazy(`\r?\n|(?:\\r)?\\n`)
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
	text = strings.TrimPrefix(text, "\ufeff")
	name := filepath.Base(path)
	f.assignments(text, IsEnvFile(name))
	f.anywhere(text)
	if !IsEnvFile(name) {
		for _, m := range labelled().FindAllStringSubmatch(text, -1) {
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
	return f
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
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'/:=,", r) }) {
		if len(word) < 20 {
			continue
		}
		if value := token().FindString(word); has(value, unicode.IsDigit) || has(value, unicode.IsUpper) {
			f.add(distinct, found{value: value})
		}
	}
	for _, m := range privateKey().FindAllStringSubmatch(text, -1) {
		for line := range strings.FieldsSeq(lineBreak().ReplaceAllString(m[1], " ")) {
			if len(line) >= 8 && !strings.HasSuffix(line, ":") {
				f.add(distinct, found{value: line})
			}
		}
	}
}
