package crew

import (
	"context"
	"slices"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// KillRequest stops one run, or with All every run of the project that is live or asking.
type KillRequest struct {
	Run string `json:"run,omitempty"`
	All bool   `json:"all,omitempty"`
}

// Kill is what a kill did to a run.
type Kill struct {
	// Run is the run afterwards, and Was its state before.
	Run run.Run   `json:"run"`
	Was run.State `json:"was"`
}

// Killed reports whether the kill ended the run.
func (k Kill) Killed() bool { return k.Run.State == run.Killed && k.Was != run.Killed }

// Kill stops runs, and returns once their processes are gone.
func (cl *Client) Kill(ctx context.Context, req KillRequest) ([]Kill, error) {
	var targets []run.Run
	if req.All {
		active, err := cl.crew.store.Active()
		if err != nil {
			return nil, err
		}
		for _, r := range active {
			if r.Project == cl.project && r.Unfinished() {
				targets = append(targets, r)
			}
		}
	} else {
		r, err := cl.Find(req.Run)
		if err != nil {
			return nil, err
		}
		targets = []run.Run{r}
	}
	return cl.crew.kill(ctx, targets, run.Errorf(run.KilledByRequest, "stopped by request"))
}

func (c *Crew) kill(ctx context.Context, targets []run.Run, reason *run.Error) ([]Kill, error) {
	// The newest go first, so that a queued run does not start in the slot of one just killed.
	for _, target := range slices.Backward(targets) {
		if l := c.liveRun(target.ID); l != nil {
			l.stop(reason)
		}
	}
	var kills []Kill
	for _, target := range targets {
		if err := c.awaitKilled(ctx, target.ID, reason); err != nil {
			return nil, err
		}
		after, err := c.store.Run(target.ID)
		if err != nil {
			return nil, err
		}
		kills = append(kills, Kill{Run: after, Was: target.State})
	}
	return kills, nil
}

// awaitKilled sees a run off, whether it has a driver, is interrupted, or is asking, also by the time it stops.
func (c *Crew) awaitKilled(ctx context.Context, id string, reason *run.Error) error {
	for {
		l, err := c.killUndriven(id, reason)
		if l == nil {
			return err
		}
		l.stop(reason)
		select {
		case <-l.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// killUndriven ends a run that has no driver, and otherwise returns its driver.
func (c *Crew) killUndriven(id string, reason *run.Error) (*liveRun, error) {
	c.gate.Lock()
	defer c.gate.Unlock()
	if l := c.liveRun(id); l != nil {
		return l, nil
	}
	r, err := c.store.Run(id)
	switch {
	case err != nil:
		return nil, err
	case !r.State.Ended() && c.ctx.Err() != nil:
		return nil, ErrStopping
	case !r.State.Ended() && r.Worktree != "": // its work must still be committed
		return c.revive(r, worker.Place{Launch: dsh.Launch{Env: ownEnv()}}, reason)
	case !r.State.Ended():
		return nil, c.end(id, run.Failure(reason))
	case !r.Asking():
		return nil, nil
	}
	envelope, err := c.store.Envelope(id)
	if err != nil {
		return nil, err
	}
	envelope.Status, envelope.Question, envelope.Error = run.Failed, "", reason
	defer c.changed.Fire()
	return nil, c.store.Withdraw(envelope)
}
