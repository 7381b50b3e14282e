package engine

import (
	"context"
	"errors"
	"time"

	"troupe/internal/agent"
	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
)

// How long a send waits for the worker to read before it answers "pending". A command gets three seconds to heed an interruption.
const (
	sendPatience      = time.Second
	interruptPatience = 5 * time.Second
)

// interrupted ends the output of a command that a send has stopped, and is all of one that it kept from starting.
const interrupted = "[troupe] The director interrupted this command. Their message follows."

// Send gives a run a text.
func (e *Engine) Send(ctx context.Context, caller api.Caller, r run.Run, req api.SendRequest) (api.SendResult, error) {
	message, patience := agent.Message{ID: req.RequestID, Text: req.Text}, sendPatience
	if req.Interrupt {
		message.Interrupt, patience = interrupted, interruptPatience
	}
	var d *driver
	var read <-chan struct{}
	err := e.locked(func() (err error) {
		if _, err := e.Store.Steer(req.RequestID); !errors.Is(err, store.ErrNotFound) {
			return err // a repeat
		}
		steer := store.Steer{ID: req.RequestID, RunID: r.ID, Text: dsh.Launch{Env: caller.Env}.Redactor()(req.Text)}
		if d = e.driver(r.ID); d == nil {
			return ignoreStale(e.Store.AddSteer(steer)) // an interrupted run reads it in its next attempt
		}
		steer.Text = d.env.Redact(steer.Text)
		read, err = d.inbox.Accept(message, func() error { return e.Store.AddSteer(steer) })
		return err
	})
	if err != nil {
		return api.SendResult{}, err
	}
	if read != nil && r.State == run.Running {
		select {
		case <-read:
		case <-d.done:
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
	delivery, err := e.delivery(r.ID, req.RequestID)
	return api.SendResult{RunID: r.ID, Delivery: delivery}, err
}

// delivery reads the run before the text, since a text that is unread after the run has ended stays so.
func (e *Engine) delivery(runID, steerID string) (api.Delivery, error) {
	r, err := e.Store.Run(runID)
	if err != nil {
		return "", err
	}
	switch steer, err := e.Store.Steer(steerID); {
	case errors.Is(err, store.ErrNotFound):
		return api.Lost, nil
	case err != nil || steer.Read:
		return api.Sent, err
	case r.State.Ended():
		return api.Lost, nil
	}
	return api.Pending, nil
}
