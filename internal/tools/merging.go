package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/crew"
	"troupe/internal/run"
)

// chorePatience is how long a call waits for a landing or a drop, which may have to run the checks.
const chorePatience = 15 * time.Second

// IsChore reports whether a tool begins a chore, and waits a while for its outcome.
func IsChore(tool string) bool { return tool == "dsh_land" || tool == "dsh_drop" }

func diff(ctx context.Context, c invocation) (Result, error) {
	req := crew.DiffRequest{Path: arg[string](c, "path"), Limit: maxOutcome}
	if arg[string](c, "runId") != "" {
		r, err := c.named("runId")
		if err != nil {
			return Result{}, err
		}
		req.Run = r.ID
	}
	d, err := c.client.Diff(ctx, req)
	if err != nil || len(d.Files) == 0 {
		return Plain(Neutral, crew.NoChanges), err
	}
	const mostFiles, noteRoom = 60, 120
	text := run.Quote(run.Cut(d.Summary(mostFiles), maxOutcome/2) + "\n\n" + strings.ToValidUTF8(string(d.Patch), "\uFFFD"))
	if len(text) > maxOutcome || len(d.Patch) < d.Size {
		text = run.Cut(text, maxOutcome-noteRoom) + fmt.Sprintf("\n(cut; the patch has %d bytes, so ask for one path at a time)", d.Size)
	}
	return Plain(Neutral, text), nil
}

func drop(ctx context.Context, c invocation) (Result, error) {
	r, err := c.named("runId")
	if err != nil {
		return Result{}, err
	}
	begun, err := c.client.Drop(crew.DropRequest{RequestID: c.RequestID, Run: r.ID})
	if err != nil {
		return Result{}, err
	}
	return c.awaitChore(ctx, begun, "still dropping")
}

func land(ctx context.Context, c invocation) (Result, error) {
	begun, err := c.client.Land(ctx, crew.LandRequest{RequestID: c.RequestID, ByModel: true})
	if err != nil {
		return Result{}, err
	}
	return c.awaitChore(ctx, begun, "still landing")
}

func (c invocation) awaitChore(ctx context.Context, begun crew.Begun, going string) (Result, error) {
	if begun.RunID == "" {
		return Plain(Neutral, begun.Text), nil
	}
	later := Plain(Waiting, going+"; an outcome follows")
	patience := time.Until(c.within(chorePatience))
	waited, err := c.client.Wait(ctx, crew.WaitRequest{Run: begun.RunID, Limit: &patience})
	if err != nil || waited.Outcome == nil || slices.Contains(c.Underway, receiptOf(waited.Outcome.Run)) {
		return later, err
	}
	return outcomeResult(*waited.Outcome, direct(c.client, *waited.Outcome)), nil
}
