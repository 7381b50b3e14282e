package tools

import (
	"context"
	"fmt"
	"slices"
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
)

const defaultWait = 30 * time.Second

func wait(ctx context.Context, c invocation) (Result, error) {
	limit, given := c.args["waitMs"].(time.Duration)
	if !given && c.Polls {
		limit = forever
	} else if !given {
		limit = defaultWait
	}
	name := arg[string](c, "runId")
	w, err := api.Wait.Call(ctx, c.conn, api.WaitRequest{
		Run: name, Until: c.within(limit), InTransit: c.InTransit, SkipInTransit: c.Polls, OnQuestion: true,
	})
	switch o := w.Outcome; {
	case err != nil:
		return Result{}, err
	case w.InTransit && name == "":
		return Plain(Neutral, "an outcome is already on its way to you as a ⟨label⟩ message"), nil
	case w.InTransit:
		return Plain(Neutral, fmt.Sprintf("%s has ended (%s); its outcome is in its own ⟨%s⟩ message", o.Run.ID, o.Run.State, o.Run.Name())), nil
	case o != nil && name == "":
		return outcomeResult(*o, labelled(ctx, c.conn, *o)), nil
	case o != nil:
		return outcomeResult(*o, direct(ctx, c.conn, *o)), nil
	case len(w.Going) == 0:
		return nothingToWaitFor(ctx, c)
	case len(w.Questions) > 0:
		questions := MessageOf(ctx, c.conn, w.Questions)
		result := Plain(Waiting, w.GoingLine(), questions.Text)
		result.Receipts = questions.Receipts
		return result, nil
	}
	result := Plain(Waiting, w.GoingLine())
	if c.Wakes {
		result.Text += "\n" + NoNeedToWait
	}
	result.Card = runningCard(w.Going, w.Output)
	return result, nil
}

// nothingToWaitFor tells a director with no runs of its own what others have left, which may be the work that it means.
func nothingToWaitFor(ctx context.Context, c invocation) (Result, error) {
	listed, err := api.List.Call(ctx, c.conn, api.ListRequest{Own: true})
	left := slices.DeleteFunc(listed, func(l api.Listed) bool { return !l.Orphan })
	if err != nil || len(left) == 0 {
		return Plain(Neutral, api.NoActiveRuns), err
	}
	lines := []string{"none of your runs is going, but a director that has gone left these; name one as runId to make it yours:"}
	older := max(0, len(left)-maxOrphans)
	for _, l := range left[older:] {
		lines = append(lines, l.Line())
	}
	if older > 0 {
		lines = append(lines, fmt.Sprintf("(and %d older; `troupe list` has them all)", older))
	}
	return Plain(Neutral, lines...), nil
}

// within is the end of a wait of this length, or of the time that the client allows.
func (c invocation) within(limit time.Duration) time.Time {
	until := c.Began.Add(limit)
	if !c.Until.IsZero() && c.Until.Before(until) {
		return c.Until
	}
	return until
}

func outcomeResult(o api.Outcome, text string) Result {
	return Result{
		Message: Message{Text: text, Receipts: []run.Receipt{o.Run.Receipt()}},
		IsError: o.Envelope.Error != nil, Card: outcomeCard(o),
	}
}
