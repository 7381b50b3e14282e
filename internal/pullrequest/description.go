package pullrequest

import (
	"fmt"
	"strings"

	"troupe/internal/api"
	"troupe/internal/render"
)

// GitHub takes a title of 256 characters, and a description of 65,536.
const (
	maxTitle = 256
	maxBody  = 60_000
)

// Troupe's part of a description lies between these. The rest is the user's.
const (
	begin = "<!-- troupe: begin -->"
	end   = "<!-- troupe: end -->"
)

// describe is a description with troupe's part added, or written anew.
func describe(old string, landed []api.LandedWork) string {
	if len(landed) == 0 {
		return old
	}
	before, rest, found := strings.Cut(old, begin)
	_, after, ended := strings.Cut(rest, end)
	if !ended { // the user has taken that part over
		before, after = strings.Replace(old, begin, "", 1), ""
	}
	if (!found || !ended) && strings.TrimSpace(before) != "" {
		before += "\n\n"
	}
	return before + begin + "\n" + fit(landed, maxBody-len(before)-len(after)) + end + after
}

// fit cuts every text alike until all have room, and then leaves out the last commits.
func fit(landed []api.LandedWork, room int) string {
	for limit := 16 << 10; ; limit /= 2 {
		var text strings.Builder
		for i, w := range landed {
			section := section(w, limit)
			if limit < 256 && text.Len()+len(section) > room {
				fmt.Fprintf(&text, "And %d more commits.\n", len(landed)-i)
				break
			}
			text.WriteString(section)
		}
		if text.Len() <= room || limit < 256 {
			return text.String()
		}
	}
}

func section(w api.LandedWork, limit int) string {
	var text strings.Builder
	block := func(label, content string) {
		if content = strings.TrimSpace(render.Abridge(content, limit, "\n(cut)")); content != "" {
			content = inert(content)
			fence := ticks(content, 3)
			fmt.Fprintf(&text, "**%s**\n\n%stext\n%s\n%[2]s\n\n", label, fence, content)
		}
	}
	subject := inert(render.Excerpt(w.Subject, 200))
	fmt.Fprintf(&text, "### %s %s %[1]s\n\n", ticks(subject, 1), subject)
	label := "Brief"
	for _, turn := range w.Turns {
		block(label, turn.Brief)
		block("Question", turn.Question)
		block("Result", turn.Result)
		if label = "Follow-up"; turn.Question != "" {
			label = "Answer"
		}
	}
	if block("Checks that passed", strings.Join(w.Checks, "\n")); len(w.Checks) == 0 {
		text.WriteString("No check was run.\n\n")
	}
	block("Notes", strings.Join(w.Notes, "\n"))
	return text.String()
}

// inert keeps a text from passing for one of troupe's marks.
func inert(text string) string {
	return strings.ReplaceAll(render.Printable(text), "<!-- troupe:", "<!-- troupe :")
}

// ticks can enclose a text as code, in which a forge sees no mention, closing keyword, link or image.
func ticks(text string, least int) string {
	longest, current := 0, 0
	for _, r := range text {
		if current++; r != '`' {
			current = 0
		}
		longest = max(longest, current)
	}
	return strings.Repeat("`", max(least, longest+1))
}
