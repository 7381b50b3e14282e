package tools

import (
	"context"
	"fmt"
	"slices"

	"troupe/internal/api"
	"troupe/internal/run"
)

// maxOrphans bounds what a list shows of directors that have gone.
const maxOrphans = 20

func spawn(ctx context.Context, c invocation) (Result, error) {
	if arg[string](c, "task") == "" {
		return retry(ctx, c)
	}
	started, err := c.start(ctx)
	return Result{Message: Message{Text: started.Text()}, Card: startedCard("started", started)}, err
}

func task(ctx context.Context, c invocation) (Result, error) {
	started, err := c.start(ctx)
	return Result{WaitFor: started.ID}, err
}

func answer(ctx context.Context, c invocation) (Result, error) {
	req := api.SpawnRequest{RequestID: c.RequestID, Task: arg[string](c, "answer"), Answers: arg[string](c, "runId"), Accept: arg[bool](c, "accept")}
	if req.Label, req.TeamCheck = arg[string](c, "label"), c.TeamCheck; req.Answers == "" {
		req.Answers, req.Label = req.Label, ""
	}
	if req.Answers == "" {
		return Result{}, run.Errorf(run.InvalidRequest, "name a run by its id or label")
	}
	started, err := api.Spawn.Call(ctx, c.conn, req)
	return Result{Message: Message{Text: started.AnswerLine()}, Card: startedCard("answered", started)}, err
}

func send(ctx context.Context, c invocation) (Result, error) {
	sent, err := api.Send.Call(ctx, c.conn, api.SendRequest{
		RequestID: c.RequestID, Run: arg[string](c, "runId"), Text: arg[string](c, "text"), Interrupt: arg[bool](c, "interrupt"),
	})
	tones := map[api.Delivery]Tone{api.Sent: Good, api.Pending: Waiting, api.Lost: Bad}
	return Plain(tones[sent.Delivery], sent.Line()), err
}

func kill(ctx context.Context, c invocation) (Result, error) {
	kills, err := api.Kill.Call(ctx, c.conn, api.KillRequest{Run: arg[string](c, "runId")})
	if err != nil {
		return Result{}, err
	}
	if !kills[0].Ended() {
		return Plain(Neutral, kills[0].Line()), nil
	}
	result := Plain(Good, kills[0].Line())
	result.Receipts = []run.Receipt{kills[0].Run.Receipt()}
	return result, nil
}

func list(ctx context.Context, c invocation) (Result, error) {
	listed, err := api.List.Call(ctx, c.conn, api.ListRequest{Own: true})
	if err != nil || len(listed) == 0 {
		return Plain(Neutral, api.NoActiveRuns), err
	}
	own := slices.DeleteFunc(slices.Clone(listed), func(l api.Listed) bool { return l.Orphan })
	orphans := listed[len(own):]
	older := max(0, len(orphans)-maxOrphans)
	var lines []string
	for _, l := range slices.Concat(own, orphans[older:]) {
		lines = append(lines, l.Line())
	}
	if older > 0 {
		lines = append(lines, fmt.Sprintf("(and %d older with owner=gone; `troupe list` has them all)", older))
	}
	result := Plain(Neutral, lines...)
	result.Card = listCard(own, len(orphans))
	return result, nil
}
