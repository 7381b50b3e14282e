package scratch

import (
	"context"
	"errors"

	"troupe/internal/api"
	"troupe/internal/run"

	"github.com/google/uuid"
)

// Spawn starts a run.
func (s *Instance) Spawn(ctx context.Context, req api.SpawnRequest) (api.Started, error) {
	req.RequestID = uuid.NewString()
	return api.Spawn.Call(ctx, s.Client, req)
}

// Send steers a run.
func (s *Instance) Send(ctx context.Context, name, text string) (api.SendResult, error) {
	return api.Send.Call(ctx, s.Client, api.SendRequest{RequestID: uuid.NewString(), Run: name, Text: text})
}

// Wait returns a run's outcome, or without a name the next one, and marks it as read.
func (s *Instance) Wait(ctx context.Context, name string) (api.Outcome, error) {
	waited, err := api.Wait.Call(ctx, s.Client, api.WaitRequest{Run: name})
	if err != nil {
		return api.Outcome{}, err
	}
	if waited.Outcome == nil {
		return api.Outcome{}, errors.New(api.NoActiveRuns)
	}
	_, err = api.Acknowledge.Call(ctx, s.Client, []run.Receipt{waited.Outcome.Run.Receipt()})
	return *waited.Outcome, err
}
