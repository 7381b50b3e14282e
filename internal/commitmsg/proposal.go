package commitmsg

import (
	"cmp"
	"slices"
	"strings"

	"troupe/internal/lazy"
	"troupe/internal/render"
	"troupe/internal/run"
)

const maxBody = 2000

var (
	marker = lazy.Regexp("(?i)^[\\s>#*_`\ufeff-]*(commit|reword)(?: message)?[*_`]*:[*_]*")
	// empty matches a subject that says nothing of the change.
	empty = lazy.Regexp(`(?i)^[^\pL\pN]*(done|ok(ay)?|none|n/?a|nothing|wip|fix(ed|es)?|updated?|changes?|(commit )?message|subject|complete(d)?|finished|` +
		`(all|task) (done|completed?)|done as asked|no (changes?|commit)\b.*|not (needed|committed|made)\b.*|[0-9a-f]{7,64}|)[^\pL\pN]*$`)
	// vouching matches a trailer that speaks for a person.
	vouching = lazy.Regexp(`(?i)^[a-z-]+-by:`)
	skipsCI  = lazy.Regexp(`(?i) ?\[(skip[ -](ci|actions)|(ci|actions)[ -]skip|no ci)\]|^skip-checks:.*`)
	closing  = lazy.Regexp(`(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)):?\s+((?:[\w.-]+/[\w.-]+)?#|GH-|https?://\S+/issues/)(\d+)`)
	issue    = lazy.Regexp(`(?i)(?:#|GH-|issues?[ /])(\d+)`)
)

// proposal is what follows the last marker of a reply, if that says anything.
func proposal(reply string) (text string, rewords bool) {
	lines := strings.Split(render.Printable(reply), "\n")
	for i, line := range slices.Backward(lines) {
		found := marker().FindStringSubmatch(line)
		if found == nil {
			continue
		}
		lines[i] = line[len(found[0]):]
		if strings.Count(found[0], "`")%2 == 1 { // the marker began a code span
			lines[i] = "`" + strings.TrimSpace(lines[i])
		}
		var kept []string
		for _, line := range lines[i:] {
			fence := strings.HasPrefix(strings.TrimSpace(line), "```")
			if len(kept) > 0 && (fence || strings.HasPrefix(line, "---")) {
				break
			} else if !fence && len(run.Confirmed(line)) == 0 && (len(kept) > 0 || strings.TrimSpace(line) != "") {
				kept = append(kept, strings.TrimRight(line, " \t"))
			}
		}
		if len(kept) == 0 || empty().MatchString(kept[0]) {
			return "", false
		}
		kept[0] = unwrap(kept[0])
		return strings.Join(kept, "\n"), strings.EqualFold(found[1], "reword")
	}
	return "", false
}

// WithoutProposal is a result with each of its replies cut at the proposal, unless that is all that the result has.
func WithoutProposal(result string) string {
	var replies []string
	for reply := range strings.SplitSeq(result, run.LaterReport) {
		lines := strings.Split(reply, "\n")
		if i := slices.IndexFunc(lines, marker().MatchString); i >= 0 {
			lines = lines[:i]
		}
		if reply = strings.TrimSpace(strings.Join(lines, "\n")); reply != "" {
			replies = append(replies, reply)
		}
	}
	return cmp.Or(strings.Join(replies, run.LaterReport), strings.TrimSpace(result))
}

// unwrap takes off the quotes or the emphasis around a whole line.
func unwrap(line string) string {
	line = strings.TrimSpace(line)
	for _, mark := range []string{"**", "`", `"`, "'"} {
		if strings.Count(line, mark) == 2 && strings.HasPrefix(line, mark) && strings.HasSuffix(line, mark) {
			line = strings.TrimSpace(line[len(mark) : len(line)-len(mark)])
		}
	}
	return line
}

// tidy gives a text the form of a message, and takes out what would act on a forge unless the brief asked for it.
func (c Change) tidy(text, brief string) string {
	text = closing().ReplaceAllStringFunc(text, func(phrase string) string {
		found := closing().FindStringSubmatch(phrase)
		if slices.ContainsFunc(issue().FindAllStringSubmatch(brief, -1), func(named []string) bool { return named[1] == found[2] }) {
			return phrase
		}
		if phrase[0] <= 'Z' {
			return "See " + found[1] + found[2]
		}
		return "see " + found[1] + found[2]
	})
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if lines[i] = skipsCI().ReplaceAllString(line, ""); vouching().MatchString(line) {
			lines[i] = ""
		}
	}
	if empty().MatchString(lines[0]) {
		return ""
	}
	subject, whole := c.Style.subject(lines[0], c.Files)
	if !whole {
		lines = slices.Insert(lines, 1, lines[0], "")
	}
	body := strings.Trim(strings.Join(lines[1:], "\n"), "\n")
	if len(body) > maxBody {
		body = shorten(body, maxBody) + " …"
	}
	return strings.TrimSpace(subject + "\n\n" + wrap(body))
}

// wrap breaks long lines of prose between words.
func wrap(text string) string {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		indent := ""
		if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ") {
			indent = "  "
		} else if strings.TrimLeft(line, " \t") != line {
			lines = append(lines, line)
			continue
		}
		for len(line) > width {
			at := strings.LastIndex(line[:width+1], " ")
			if at <= len(indent) {
				break
			}
			lines, line = append(lines, strings.TrimRight(line[:at], " ")), indent+line[at+1:]
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
