package rehearsal

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"troupe/internal/crew"
	"troupe/internal/daemon"
)

// Spawn starts a run.
func (s *Instance) Spawn(ctx context.Context, req crew.SpawnRequest) (crew.Started, error) {
	req.RequestID = uuid.NewString()
	return daemon.Call(ctx, s.Client, daemon.Spawn, req)
}

// Send steers a run.
func (s *Instance) Send(ctx context.Context, name, text string) (crew.Receipt, error) {
	return daemon.Call(ctx, s.Client, daemon.Send, crew.SendRequest{RequestID: uuid.NewString(), Run: name, Text: text})
}

// Wait returns a run's outcome, or without a name the next one, and marks it as read.
func (s *Instance) Wait(ctx context.Context, name string) (crew.Outcome, error) {
	waited, err := daemon.Call(ctx, s.Client, daemon.Wait, crew.WaitRequest{Run: name})
	if err != nil {
		return crew.Outcome{}, err
	}
	if waited.Outcome == nil {
		return crew.Outcome{}, errors.New(crew.NoActiveRuns)
	}
	_, err = daemon.Call(ctx, s.Client, daemon.Acknowledge, []string{waited.Outcome.Run.ID})
	return *waited.Outcome, err
}
