package tools

import (
	"context"

	"troupe/internal/api"
	"troupe/internal/run"
)

// retry is dsh_spawn with a run to go on from and no task.
func retry(ctx context.Context, c invocation) (Result, error) {
	req := c.request()
	if req.ResumeSession != "" {
		return Result{}, run.Errorf(run.InvalidRequest, "name a run to resume or a session, not both")
	}
	retried, err := api.Retry.Call(ctx, c.conn, api.RetryRequest{RequestID: req.RequestID, Run: req.Resume, Options: req.Options, Worktree: req.Worktree})
	if err != nil {
		return Result{}, err
	}
	return Result{Message: Message{Text: retried.Text()}, Card: startedCard("retried", retried.Started[0])}, nil
}
