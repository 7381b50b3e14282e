package commitmsg

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"troupe/internal/lazy"
	"troupe/internal/render"
)

// width is that of a subject, and of a line of the body.
const width = 72

// Sample is how many recent subjects show a project's style.
const Sample = 30

// Style is how most of a project's subjects are written.
type Style struct {
	// conventional is set if they begin with a type, as in "fix(lexer): ", and area if with a place, as in "lexer: ".
	conventional, area bool
	lower, period      bool
	examples           []string
}

var (
	typePrefix = lazy.Regexp(`^(feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(\([^)]*\))?!?: `)
	anyPrefix  = lazy.Regexp(`^([\w./,*-]+(\([^)]*\))?!?: |\[[^\]]+\] )`)
	// automatic matches the subjects that tools write.
	automatic = lazy.Regexp(`(?i)^(merge |revert "|(fixup|squash|amend)! |\w+\(deps[^)]*\):|bump |(release |version )?v?\d+\.\d+\S*$)`)
	pullTail  = lazy.Regexp(` \(#\d+\)$`)
	plainWord = lazy.Regexp(`^\pL\p{Ll}*( |$)`)
	testFile  = lazy.Regexp(`(^|[/_.])(tests?|specs?)[/_.]`)
	fixes     = lazy.Regexp(`(?i)\b(fix\w*|bug|crash\w*|panic\w*|fails?|wrong|correct|handle|prevent|avoid|reject|stop)\b`)
	adds      = lazy.Regexp(`(?i)^(add|implement|support|allow|create|introduce|write|make|let)`)
	refactors = lazy.Regexp(`(?i)^(refactor|rename|move|extract|simplify|split|inline)`)
)

// StyleOf reads subjects, the newest first.
func StyleOf(recent []string) (s Style) {
	var subjects []string
	for _, subject := range recent {
		if subject = pullTail().ReplaceAllString(subject, ""); !automatic().MatchString(subject) && strings.Contains(subject, " ") {
			subjects = append(subjects, subject)
		}
	}
	most := func(has func(string) bool) bool {
		return 2*len(slices.DeleteFunc(slices.Clone(subjects), has)) < len(subjects)
	}
	s.conventional = most(typePrefix().MatchString)
	s.area = !s.conventional && most(func(subject string) bool { return strings.HasSuffix(anyPrefix().FindString(subject), ": ") })
	s.period = most(func(subject string) bool { return strings.HasSuffix(subject, ".") })
	s.lower = most(func(subject string) bool {
		return strings.IndexFunc(anyPrefix().ReplaceAllString(subject, ""), unicode.IsLower) == 0
	})
	for _, subject := range subjects {
		if len(s.examples) < 3 && (!s.conventional || typePrefix().MatchString(subject)) {
			s.examples = append(s.examples, shorten(render.Excerpt(subject, 200), 60))
		}
	}
	return s
}

// subject puts a line in the style. whole is false if it had to be cut.
func (s Style) subject(line string, files []string) (_ string, whole bool) {
	line = strings.Join(strings.Fields(line), " ")
	prefix := anyPrefix().FindString(line)
	text := strings.TrimRight(line[len(prefix):], ".")
	switch {
	case s.conventional && !typePrefix().MatchString(prefix):
		prefix = typeOf(line, files) + ": "
	case s.area && prefix == "":
		prefix = areaOf(files) + ": "
	}
	if letters := []rune(text); plainWord().MatchString(text) && (prefix == "" || s.conventional || s.area) {
		if letters[0] = unicode.ToUpper(letters[0]); s.lower {
			letters[0] = unicode.ToLower(letters[0])
		}
		text = string(letters)
	}
	subject := shorten(prefix+text, width)
	if whole = subject == prefix+text; s.period {
		subject += "."
	}
	return subject, whole
}

func typeOf(line string, files []string) string {
	all := func(is func(string) bool) bool {
		return len(files) > 0 && len(slices.DeleteFunc(slices.Clone(files), is)) == 0
	}
	switch {
	case all(func(file string) bool { return slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(file)) }):
		return "docs"
	case all(testFile().MatchString):
		return "test"
	case refactors().MatchString(line):
		return "refactor"
	case fixes().MatchString(line) && !strings.HasPrefix(strings.ToLower(line), "add"):
		return "fix"
	case adds().MatchString(line):
		return "feat"
	}
	return "chore"
}

// areaOf names the directory that holds all the files, or the only file.
func areaOf(files []string) string {
	if len(files) == 0 {
		return "all"
	}
	for dir := path.Dir(files[0]); dir != "."; dir = path.Dir(dir) {
		if !slices.ContainsFunc(files, func(file string) bool { return !strings.HasPrefix(file, dir+"/") }) {
			return render.Excerpt(path.Base(dir), 30)
		}
	}
	if name := strings.TrimSuffix(files[0], path.Ext(files[0])); len(files) == 1 && name != "" {
		return render.Excerpt(name, 30)
	}
	return "all"
}

var (
	clauseBreak = lazy.Regexp(`[,;] | \(| (so|and|but|because|when|which|that|by|with|without|if|instead|—|-) `)
	dangling    = lazy.Regexp(`([,;]? (so|but|a|an|the|to|of|in|on|for|from|and|or|is|as|at|its?))+$`)
)

// shorten cuts a text to a number of characters: at a clause if that keeps a third of them, and else at a word.
func shorten(text string, limit int) string {
	letters := []rune(text)
	if len(letters) <= limit {
		return text
	}
	start := string(letters[:limit+1])
	at := strings.LastIndex(start, " ")
	if breaks := clauseBreak().FindAllStringIndex(start, -1); len(breaks) > 0 && breaks[len(breaks)-1][0] >= len(start)/3 {
		at = breaks[len(breaks)-1][0]
	}
	if at < len(start)/3 {
		return string(letters[:limit])
	}
	return dangling().ReplaceAllString(strings.TrimRight(start[:at], " ,;:"), "")
}
