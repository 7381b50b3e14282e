package engine

import (
	"context"
	"slices"

	"troupe/internal/api"
	"troupe/internal/run"
)

// Stop tells live runs to stop, and returns at once. Each ends with the reason, once its work is committed.
func (e *Engine) Stop(targets []run.Run, reason *run.Error) error {
	return e.locked(func() error {
		// The newest go first, so that a queued run does not start in the slot of one just stopped.
		for _, target := range slices.Backward(targets) {
			if d := e.driver(target.ID); d != nil {
				d.stop(reason)
				continue
			}
			r, err := e.Store.Run(target.ID)
			if err == nil && r.State == run.Interrupted {
				env, _ := e.Environment(api.Caller{}, r.Project) // ending it needs no settings
				err = e.restart(r, api.Caller{}, env, reason)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Kill stops runs or withdraws their questions, and returns once their processes are gone. A Lead's live workers go with it.
func (e *Engine) Kill(ctx context.Context, targets []run.Run, reason *run.Error) ([]api.Killed, error) {
	if err := e.Stop(targets, reason); err != nil {
		return nil, err
	}
	var kills []api.Killed
	for _, target := range targets {
		if target.Kind == run.KindLead {
			ctx = e.ctx // its workers must stop even if the caller leaves
		}
		var workers []api.Killed
		after, err := e.awaitStopped(ctx, target.ID, reason)
		if err == nil && target.Kind == run.KindLead && after.State == run.Killed && after.Next == "" {
			workers, err = e.Quit(ctx, target.DirectorName())
		}
		if err != nil {
			return nil, err
		}
		kills = append(append(kills, api.Killed{Run: after, Was: target.State}), workers...)
	}
	return kills, nil
}

// awaitStopped waits for a run that was told to stop. It may have asked a question just before.
func (e *Engine) awaitStopped(ctx context.Context, id string, reason *run.Error) (run.Run, error) {
	if d := e.driver(id); d != nil {
		select {
		case <-d.done:
		case <-ctx.Done():
			return run.Run{}, context.Cause(ctx)
		}
	}
	r, err := e.Store.Run(id)
	switch {
	case err == nil && !r.State.Ended():
		return r, api.ErrStopping // nothing else leaves a stopped run live
	case err != nil || !r.Asking():
		return r, err
	}
	defer e.Changed.Fire()
	defer e.endings.fire(r.Session)
	if err := ignoreStale(e.Store.Withdraw(id, reason)); err != nil {
		return r, err
	}
	return e.Store.Run(id)
}

// Quit kills a director's live runs. Its open questions cost nothing, and stay for its return.
func (e *Engine) Quit(ctx context.Context, director string) ([]api.Killed, error) {
	live, err := e.Store.LiveOf(director)
	if err != nil {
		return nil, err
	}
	return e.Kill(ctx, live, run.Errorf(run.KilledByRequest, "its director quit; retry it to go on"))
}
