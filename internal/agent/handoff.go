package agent

import (
	"slices"
	"strings"

	"troupe/internal/render"
	"troupe/internal/run"
)

// HandOffID is the id of the hand-off, which every session of a worker but its first has.
// An opening message with this id takes the place of the usual one.
const HandOffID = "troupe-hand-off"

// handOffNote marks in the transcript where a fresh session begins.
const handOffNote = "starting from the hand-off"

// history is all that the worker must never lose, oldest first: what the director has told it in any of its runs, the questions
// and reports that this replied to, and the opening of this turn. The director's messages keep their ids.
func (c *Conversation) history() (messages []Message, _ error) {
	if c.Reviewer != nil {
		return []Message{c.first}, nil
	}
	runs, err := c.Store.Dialogue(*c.Run)
	if err != nil {
		return nil, run.AsError(err, run.Internal)
	}
	for _, r := range runs {
		brief := Message{ID: r.ID, Text: r.Task + r.Results}
		if r.ID == c.first.ID {
			brief = c.first
		}
		messages = append(messages, brief)
		for _, steer := range r.Steers {
			messages = append(messages, Message{ID: steer.ID, Text: steer.Text})
		}
		if r.Question != "" {
			messages = append(messages, Message{ID: r.ID + "-end", Text: "[troupe] The director was asked: " + quote(r.Question, maxReason)})
		} else if r.Result != "" {
			messages = append(messages, Message{ID: r.ID + "-end", Text: "[troupe] You finished that, and reported: " + quote(r.Result, 500)})
		}
	}
	if c.first.ID != c.Run.ID {
		messages = append(messages, c.first)
	}
	return slices.DeleteFunc(messages, func(m Message) bool { return m.Text == "" }), nil
}

// handOff is what a fresh session starts with: the history, and where the work stands. No model writes any of it.
func (c *Conversation) handOff() ([]Message, error) {
	const entries, files, calls = 400, 40, 6
	messages, err := c.history()
	if err != nil || c.first.ID == HandOffID {
		return messages, err
	}
	output, err := c.Store.LastOutput(c.Run.ID, entries)
	if err != nil {
		return nil, run.AsError(err, run.Internal)
	}
	var written, called []string
	var said string
	for _, e := range output {
		switch e.Kind {
		case run.EntryText:
			said = e.Text
		case run.EntryCall:
			called = append(called, render.Excerpt(e.Call(), 120))
		default:
		}
		if e.Tool == "write" || e.Tool == "edit" {
			if path := render.Excerpt(e.Args().Path, 200); !slices.Contains(written, path) {
				written = append(written, path)
			}
		}
	}
	text := "[troupe] This work began in an earlier session, of which you have only the messages above. Its commands were stopped. " +
		"See which of its edits you have (in a repository, `git status` and `git log --oneline -3`), and go on from there. " +
		"Keep the output of your commands short."
	text += list("Files that it wrote", last(written, files)) + list("Its last calls", last(called, calls))
	if said != "" {
		text += "\nThe last that it said: " + quote(said, 600)
	}
	return append(messages, Message{ID: HandOffID, Text: text}), nil
}

func list(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + heading + ":" + render.Quote("\n"+strings.Join(lines, "\n"))
}

func last(lines []string, count int) []string { return lines[max(0, len(lines)-count):] }

func quote(text string, limit int) string { return render.Quote(render.Abridge(text, limit, "…")) }
