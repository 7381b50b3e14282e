// Package commitmsg writes the message of a worker's commit, from what the worker proposed or else from its brief.
package commitmsg

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"troupe/internal/lazy"
	"troupe/internal/render"
	"troupe/internal/run"
)

// MaxGiven is the limit that docs/commits.md states.
const MaxGiven = 16 << 10

// Run is what one of a worker's runs has said.
type Run struct {
	Brief string
	// Given is the director's own message.
	Given string
	// Replies are the final message of each turn.
	Replies []string
}

// Change is a worker's unlanded work.
type Change struct {
	// Runs made the part that is not merged yet, oldest first. Files are what that part changes.
	Runs  []Run
	Files []string
	// Earlier is the message of the part that is. EarlierGiven is set if a director chose it.
	Earlier      string
	EarlierGiven bool
	Style        Style
	// Briefs are all that the worker has had. A follow-up may close an issue that one of them names.
	Briefs []string
}

// Given is the message that a director has set, if any.
func (c Change) Given() string {
	for _, r := range slices.Backward(c.Runs) {
		if r.Given != "" {
			return strings.TrimSpace(render.Printable(strings.TrimPrefix(r.Given, "\ufeff")))
		}
	}
	if c.EarlierGiven {
		return c.Earlier
	}
	return ""
}

// Choices are messages for the whole change, the best first. The others are for when a hook refuses that one.
//
// The first reply decides, since a later one tells only of its own repair, unless it asks to reword.
func (c Change) Choices() []string {
	if given := c.Given(); given != "" {
		return []string{given}
	}
	var briefs, replies []string
	for _, r := range c.Runs {
		briefs, replies = append(briefs, r.Brief), append(replies, r.Replies...)
	}
	asked := strings.Join(slices.Concat(briefs, c.Briefs), "\n")
	var first string
	var reworded, later []string
	for i, reply := range slices.Backward(replies) {
		switch text, rewords := proposal(reply); {
		case text == "":
		case rewords:
			reworded = append(reworded, c.tidy(text, asked))
		case i == 0:
			first = c.tidy(text, asked)
		default:
			later = append(later, c.tidy(text, asked))
		}
	}
	usual := []string{first, c.fromBrief()}
	if c.Earlier != "" && len(c.Files) == 0 {
		usual = []string{c.Earlier}
	} else if c.Earlier != "" {
		usual = []string{extend(c.Earlier, first), c.Earlier}
	}
	var choices []string
	for _, choice := range slices.Concat(reworded[:min(len(reworded), 1)], usual, later[:min(len(later), 1)]) {
		if choice != "" && !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	return choices
}

var trailers = lazy.Regexp(`\n(\n[A-Za-z]+(-[A-Za-z]+)+: .*)+$`)

// extend adds a follow-up's message to the body, above any trailers.
func extend(earlier, more string) string {
	if subject, _, _ := strings.Cut(more, "\n"); strings.Contains(earlier, subject) {
		return earlier
	}
	end := trailers().FindString(earlier)
	return strings.TrimSuffix(earlier, end) + "\n\n" + more + end
}

// Alone is a message for a follow-up's part, in case that cannot join the earlier commit.
func (c Change) Alone() string {
	if c.Earlier == "" || len(c.Files) == 0 {
		return ""
	}
	for _, r := range c.Runs {
		for _, reply := range r.Replies[:min(len(r.Replies), 1)] {
			if text, rewords := proposal(reply); !rewords && !strings.Contains(c.Earlier, text) {
				return cmp.Or(c.tidy(text, r.Brief+"\n"+strings.Join(c.Briefs, "\n")), c.fromBrief())
			}
		}
	}
	return c.fromBrief()
}

// Validate refuses a director's message that could not be a commit's.
func Validate(given string) error {
	if len(given) > MaxGiven || strings.ContainsRune(given, 0) || given != "" && strings.Trim(given, " \t\r\n\ufeff") == "" {
		return run.Errorf(run.InvalidRequest, "the commit message must be a text of at most %d KiB; give one, or leave it to the worker", MaxGiven>>10)
	}
	return nil
}

// Instruction asks a worker for a message.
func Instruction(s Style) string {
	text := " End your final message with `commit: ` and a commit message for your whole change. If a later turn makes it untrue, end that with `reword: ` and a new one."
	var quoted []string
	for _, subject := range s.examples {
		quoted = append(quoted, fmt.Sprintf("%q", render.Quote(subject)))
	}
	if len(quoted) > 0 {
		text += " Copy only the style of these subjects: " + strings.Join(quoted, ", ") + "."
	}
	return text
}
