package tools

import (
	"fmt"
	"regexp"
	"strings"

	"troupe/internal/crew"
	"troupe/internal/run"
)

const (
	// maxOutcome is the most of one outcome that enters a context. The worker's text gets at least minBody of it.
	maxOutcome = 8000
	minBody    = 1000
	// maxBody bounds a refusal.
	maxBody = 4000
	indent  = "  "
)

// passesForOurs matches a first line that a model could take for troupe's verdict.
var passesForOurs = regexp.MustCompile(`^(⟨|\(reply:|error \[|still running|(changed|merged|kept|ignored|note|denied|model|session):)`)

// direct is an outcome for a model that asked for this run's.
func direct(client *crew.Client, o crew.Outcome) string {
	lead := ""
	if o.Envelope.Error == nil && passesForOurs.MatchString(run.Printable(run.Cut(o.Envelope.Body(), 100))) {
		lead = indent
	}
	return compose(client, o, lead)
}

// labelled is an outcome that says whose it is.
func labelled(client *crew.Client, o crew.Outcome) string {
	name := "⟨" + o.Run.Name() + "⟩ "
	switch o.Envelope.State() {
	case run.Killed:
		return name + "killed"
	case run.NeedInput:
		return compose(client, o, name+"asks: ")
	case run.Completed:
		return compose(client, o, name+"finished: ")
	default:
		return compose(client, o, name+"failed: ")
	}
}

func compose(client *crew.Client, o crew.Outcome, lead string) string {
	var after strings.Builder
	if o.Run.Asking() {
		fmt.Fprintf(&after, "\n(reply: dsh_answer runId=%s)", o.Run.ID)
	} else if o.Run.State == run.NeedInput {
		fmt.Fprintf(&after, "\n(answered; the worker went on as %s)", o.Run.Next)
	}
	for _, fact := range o.Envelope.Facts() {
		after.WriteString("\n" + run.Quote(fact))
	}
	body := run.Quote(o.Envelope.Body())
	if room := maxOutcome - len(lead) - after.Len(); len(body) > room {
		note := "\n" + spill(client, o)
		body = run.Cut(body, max(room-len(note), minBody)) + note
	}
	return lead + body + after.String()
}

// spill keeps the whole text in a file, and says where.
func spill(client *crew.Client, o crew.Outcome) string {
	body := o.Envelope.Body()
	path, err := client.KeepResult(o.Run.ID, body)
	if err != nil {
		return fmt.Sprintf("(cut, and not saved: %v; `troupe wait %s` prints all %d bytes)", err, o.Run.ID, len(body))
	}
	return fmt.Sprintf("(cut; all %d bytes are in %s)", len(body), path)
}
