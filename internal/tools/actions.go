package tools

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"troupe/internal/crew"
	"troupe/internal/run"
)

// maxOrphans bounds what a list shows of directors that have gone.
const maxOrphans = 20

// named is the run that an argument names, which the caller adopts if its director has gone.
func (c invocation) named(param string) (run.Run, error) {
	return c.client.Take(arg[string](c, param), run.InvalidRequest)
}

func (c invocation) start(ctx context.Context) (started crew.Started, err error) {
	req := crew.SpawnRequest{
		RequestID: c.RequestID, Task: arg[string](c, "task"), Label: arg[string](c, "label"), Model: arg[string](c, "model"),
		Timeout: arg[time.Duration](c, "timeoutMs"), ResumeSession: arg[string](c, "resumeSessionId"),
		Check: arg[string](c, "check"), TeamCheck: c.TeamCheck, After: arg[[]string](c, "after"),
	}
	if worktree, given := c.args["worktree"].(bool); given {
		req.Worktree = &worktree
	}
	if name := arg[string](c, "resumeFromRunId"); name != "" {
		previous, err := c.client.Take(name, run.ResumeNotFound)
		if err != nil {
			return started, err
		}
		req.Resume = previous.ID
	}
	if req.Model == "" {
		if req.Model, err = c.client.HintedModel(ctx, c.Hints); err != nil {
			return started, err
		}
	}
	return c.client.Spawn(ctx, req)
}

func spawn(ctx context.Context, c invocation) (Result, error) {
	started, err := c.start(ctx)
	return Result{Message: Message{Text: started.Text()}, Card: startedCard("started", started)}, err
}

func task(ctx context.Context, c invocation) (Result, error) {
	started, err := c.start(ctx)
	return Result{Attend: started.Run.ID}, err
}

func answer(ctx context.Context, c invocation) (Result, error) {
	req := crew.SpawnRequest{RequestID: c.RequestID, Task: arg[string](c, "answer"), TeamCheck: c.TeamCheck}
	param := "label"
	if arg[string](c, "runId") != "" {
		param, req.Label = "runId", arg[string](c, "label")
	}
	asker, err := c.named(param)
	if err != nil {
		return Result{}, err
	}
	req.Answers = asker.ID
	started, err := c.client.Spawn(ctx, req)
	return Result{Message: Message{Text: started.AnswerLine()}, Card: startedCard("answered", started)}, err
}

func send(ctx context.Context, c invocation) (Result, error) {
	r, err := c.named("runId")
	if err != nil {
		return Result{}, err
	}
	receipt, err := c.client.Send(ctx, crew.SendRequest{RequestID: c.RequestID, Run: r.ID, Text: arg[string](c, "text")})
	tones := map[crew.Delivery]Tone{crew.Sent: Good, crew.Pending: Waiting, crew.Lost: Bad}
	return Plain(tones[receipt.Delivery], receipt.Line()), err
}

func kill(ctx context.Context, c invocation) (Result, error) {
	r, err := c.named("runId")
	if err != nil {
		return Result{}, err
	}
	kills, err := c.client.Kill(ctx, crew.KillRequest{Run: r.ID})
	if err != nil {
		return Result{}, err
	}
	if !kills[0].Killed() {
		return Plain(Neutral, kills[0].Line()), nil
	}
	result := Plain(Good, kills[0].Line())
	result.Receipts = []Receipt{receiptOf(kills[0].Run)}
	return result, nil
}

func list(_ context.Context, c invocation) (Result, error) {
	own, ownErr := c.client.Own()
	orphans, err := c.client.Orphans()
	var lines []string
	for _, l := range own {
		lines = append(lines, l.Line())
	}
	older := max(0, len(orphans)-maxOrphans)
	for _, l := range orphans[older:] {
		lines = append(lines, l.Line()+" owner=gone")
	}
	if older > 0 {
		lines = append(lines, fmt.Sprintf("(and %d older with owner=gone; `troupe list` has them all)", older))
	}
	if len(lines) == 0 {
		return Plain(Neutral, crew.NoActiveRuns), cmp.Or(ownErr, err)
	}
	result := Plain(Neutral, lines...)
	result.Card = listCard(own, len(orphans))
	return result, cmp.Or(ownErr, err)
}
