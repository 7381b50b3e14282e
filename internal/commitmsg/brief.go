package commitmsg

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"troupe/internal/lazy"
	"troupe/internal/render"
	"troupe/internal/run"
)

var (
	paragraphBreak = lazy.Regexp(`\n\s*(\n|[-*] |\d+\. )`)
	heading        = lazy.Regexp(`(?m)^#+ +(.*)$`)
	sentenceEnd    = lazy.Regexp(`[.!?:] +|[。！？]`)
	abbreviation   = lazy.Regexp(`(?i)\b(e\.g|i\.e|vs|etc)\. +$`)
	// preamble is what comes before the task in its sentence.
	preamble = lazy.Regexp(`(?i)^(\[[^\]]*\]|[-*>#] |\W*(task|goal|brief|ticket|title|objective|summary)\W*(:|$)\**|please\b,?|(can|could|would) you\b|` +
		`your (task|job|goal) is to\b|(i|we) (need|want|would like)( you)? to\b|you (need to|should|must|will)\b|let's\b|\s)+`)
	// scene matches a sentence that is not the task.
	scene = lazy.Regexp(`(?i)^(you are|you're|this (is|repo|project)|the (repo|project)\w* is|we are|we're|(context|background|overview|description|note)\W*(:|$)|` +
		`(do not|don't|never|hi|hello|go on|continue|try again|report back)\b|read \S+ first)`)
)

// fromBrief is the first sentence that sets a task, or else names the files.
func (c Change) fromBrief() string {
	for _, r := range c.Runs {
		if task := taskOf(r.Brief); task != "" {
			if message := c.tidy(task, r.Brief); message != "" {
				return message
			}
		}
	}
	var names []string
	for _, file := range c.Files {
		names = append(names, render.Excerpt(path.Base(file), width))
	}
	text := "Update " + strings.Join(slices.Compact(names), ", ")
	if len(names) == 0 {
		return ""
	} else if len(text) > 50 && len(names) > 1 {
		text = fmt.Sprintf("Update %s and %d more", names[0], len(names)-1)
	}
	subject, _ := c.Style.subject(text, c.Files)
	return subject
}

func taskOf(brief string) string {
	text := render.Printable(strings.TrimPrefix(render.Cut(brief, 4000), "\ufeff"))
	text, _, _ = strings.Cut(text, "```")
	for _, paragraph := range paragraphBreak().Split(heading().ReplaceAllString(text, "\n$1\n"), -1) {
		lines := slices.DeleteFunc(strings.Split(paragraph, "\n"), func(line string) bool { return len(run.Confirmed(line)) > 0 })
		for _, sentence := range sentences(strings.Join(strings.Fields(strings.Join(lines, " ")), " ")) {
			sentence = unwrap(strings.TrimRight(preamble().ReplaceAllString(sentence, ""), " .!?:。！？"))
			// A script without spaces has more bytes than characters.
			isPhrase := strings.Contains(sentence, " ") || len(sentence) > 2*len([]rune(sentence))
			if isPhrase && !scene().MatchString(sentence) && !empty().MatchString(sentence) {
				return sentence
			}
		}
	}
	return ""
}

func sentences(text string) (all []string) {
	start := 0
	for _, end := range sentenceEnd().FindAllStringIndex(text, -1) {
		sentence := text[start:end[1]]
		// A colon after one word ends a prefix, as in "fix: " or "lexer: ".
		isPrefix := text[end[0]] == ':' && !strings.Contains(text[start:end[0]], " ")
		if !isPrefix && !abbreviation().MatchString(sentence) && strings.Count(sentence, "`")%2 == 0 && strings.Count(sentence, `"`)%2 == 0 {
			all, start = append(all, sentence), end[1]
		}
	}
	return append(all, text[start:])
}
