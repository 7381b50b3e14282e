package tools

import (
	"context"
	"fmt"
	"strings"

	"troupe/internal/api"
	"troupe/internal/lazy"
	"troupe/internal/render"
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
var passesForOurs = lazy.Regexp(`^(⟨|\(reply:|error \[|still running|` +
	`(changed( since, and not merged)?|merged( earlier)?|kept|ignored|left out|deleted|overwritten|lost|git|set aside|undo|` +
	`note|denied|try|machine|model|cost|session):)`)

// direct is an outcome for a model that asked for this run's.
func direct(ctx context.Context, conn api.Conn, o api.Outcome) string {
	lead := ""
	if o.Envelope.Error == nil && passesForOurs().MatchString(render.Printable(render.Cut(o.Envelope.Body(), 100))) {
		lead = indent
	}
	return compose(ctx, conn, o, lead)
}

// labelled is an outcome that says whose it is.
func labelled(ctx context.Context, conn api.Conn, o api.Outcome) string {
	name := "⟨" + o.Run.Name() + "⟩ "
	switch o.Envelope.State() {
	case run.Killed:
		return name + "killed"
	case run.NeedInput:
		return compose(ctx, conn, o, name+"asks: ")
	case run.Completed:
		return compose(ctx, conn, o, name+"finished: ")
	default:
		return compose(ctx, conn, o, name+"failed: ")
	}
}

func compose(ctx context.Context, conn api.Conn, o api.Outcome, lead string) string {
	var after strings.Builder
	switch {
	case o.Run.Asking() && o.Envelope.Held:
		fmt.Fprintf(&after, "\n(reply: dsh_answer runId=%s, with an answer or, after reading dsh_diff, accept=true)", o.Run.ID)
	case o.Run.Asking():
		fmt.Fprintf(&after, "\n(reply: dsh_answer runId=%s)", o.Run.ID)
	case o.Run.State == run.NeedInput:
		fmt.Fprintf(&after, "\n(answered; the worker went on as %s)", o.Run.Next)
	}
	for _, fact := range o.Envelope.Facts() {
		after.WriteString("\n" + render.Quote(fact))
	}
	body := render.Quote(o.Envelope.Body())
	if room := maxOutcome - len(lead) - after.Len(); len(body) > room {
		note := "\n" + spill(ctx, conn, o)
		body = render.Cut(body, max(room-len(note), minBody)) + note
	}
	return lead + body + after.String()
}

// spill keeps the whole text in a file, and says where.
func spill(ctx context.Context, conn api.Conn, o api.Outcome) string {
	body := o.Envelope.Body()
	path, err := api.SaveResult.Call(ctx, conn, o.Run.ID)
	if err != nil {
		return fmt.Sprintf("(cut, and not saved: %v; `troupe wait %s` prints all %d bytes)", err, o.Run.ID, len(body))
	}
	return fmt.Sprintf("(cut; all %d bytes are in %s)", len(body), path)
}
