package tools

import (
	"context"
	"fmt"
	"slices"
	"time"

	"troupe/internal/crew"
	"troupe/internal/run"
)

const defaultWait = 30 * time.Second

func wait(ctx context.Context, c invocation) (Result, error) {
	look := c.lookAtAll
	if arg[string](c, "runId") != "" {
		r, err := c.named("runId")
		if err != nil {
			return Result{}, err
		}
		look = func() (Result, []run.Run, error) { return c.lookAt(r.ID) }
	}
	expired := time.After(time.Until(c.waitsUntil()))
	for {
		changed := c.client.Changed()
		result, going, err := look()
		if err != nil || len(going) == 0 {
			return result, err
		}
		if err := c.client.CheckProgress(going); err != nil {
			return Result{}, err
		}
		select {
		case <-changed:
		case <-expired:
			return c.stillRunning(going)
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		}
	}
}

func (c invocation) waitsUntil() time.Time {
	limit, given := c.args["waitMs"].(time.Duration)
	if !given {
		limit = defaultWait
	}
	return c.within(limit)
}

// within is the end of a wait of this length, or of the time that the client allows.
func (c invocation) within(limit time.Duration) time.Time {
	until := c.Began.Add(limit)
	if !c.Until.IsZero() && c.Until.Before(until) {
		return c.Until
	}
	return until
}

// lookAt has a result once the run has ended, or another worker asks. Otherwise it has the run to wait for.
func (c invocation) lookAt(id string) (Result, []run.Run, error) {
	waited, err := c.client.Look(id)
	switch {
	case err != nil:
		return Result{}, nil, err
	case waited.Outcome != nil && slices.Contains(c.Underway, receiptOf(waited.Outcome.Run)):
		r := waited.Outcome.Run
		return Plain(Neutral, fmt.Sprintf("%s has ended (%s); its outcome is in its own ⟨%s⟩ message", r.ID, r.State, r.Name())), nil, nil
	case waited.Outcome != nil:
		return outcomeResult(*waited.Outcome, direct(c.client, *waited.Outcome)), nil, nil
	}
	own, err := c.client.Own()
	asking := slices.DeleteFunc(unread(own, c.Underway), func(r run.Run) bool { return !r.Asking() })
	if err != nil || len(asking) == 0 {
		return Result{}, waited.Going, err
	}
	questions, err := merge(c.client, asking)
	if err != nil {
		return Result{}, nil, err
	}
	result := Plain(Waiting, waited.GoingLine(), questions.Text)
	result.Receipts = questions.Receipts
	return result, nil, nil
}

// lookAtAll has the next outcome, or else the runs to wait for. With neither, an open question is shown again.
func (c invocation) lookAtAll() (Result, []run.Run, error) {
	own, err := c.client.Own()
	if err != nil {
		return Result{}, nil, err
	}
	var going, asking []run.Run
	underway, moving := false, false
	for _, l := range own {
		switch {
		case !l.State.Ended():
			going, moving = append(going, l.Run), moving || !l.Blocked
		case !l.Read:
			underway = true
		case l.Asking():
			asking = append(asking, l.Run)
		}
	}
	next := unread(own, c.Underway)
	switch {
	case len(next) > 0:
	case underway:
		return Plain(Neutral, "an outcome is already on its way to you as a ⟨label⟩ message"), nil, nil
	case moving || len(going) > 0 && len(asking) == 0:
		return Result{}, going, nil
	case len(asking) > 0:
		next = asking
	default:
		return Plain(Neutral, crew.NoActiveRuns), nil, nil
	}
	waited, err := c.client.Look(next[0].ID)
	if err != nil {
		return Result{}, nil, err
	}
	return outcomeResult(*waited.Outcome, labelled(c.client, *waited.Outcome)), nil, nil
}

func (c invocation) stillRunning(going []run.Run) (Result, error) {
	result := Plain(Waiting, crew.Waited{Going: going}.GoingLine())
	output, err := c.client.LastOutput(going[0].ID, cardLines)
	result.Card = runningCard(going, output)
	return result, err
}

func outcomeResult(o crew.Outcome, text string) Result {
	return Result{
		Message: Message{Text: text, Receipts: []Receipt{receiptOf(o.Run)}},
		IsError: o.Envelope.Error != nil, Card: outcomeCard(o),
	}
}
