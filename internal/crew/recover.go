package crew

import (
	"troupe/internal/run"
	"troupe/internal/worker"
)

// Recover sets going again those of the director's interrupted runs that this client can run as they were started.
func (cl *Client) Recover() error {
	c := cl.crew
	c.gate.Lock()
	defer c.gate.Unlock()
	if c.ctx.Err() != nil {
		return ErrStopping
	}
	active, err := c.store.ActiveOf(cl.Director)
	if err != nil {
		return err
	}
	for _, r := range active {
		// Only the row can tell: a run that was going may have ended, and lost its driver, since it was read.
		if r.State != run.Interrupted {
			continue
		}
		place, err := cl.place(r.Project, r.Dir)
		if err != nil || r.Chore == "" && !cl.CanRecover(place, r.Fingerprint) {
			continue
		}
		if _, err := c.revive(r, place, nil); err != nil {
			return err
		}
	}
	return nil
}

// CanRecover reports whether a place has the DSH and the provider settings that a fingerprint was taken of.
func (cl *Client) CanRecover(place worker.Place, fingerprint string) bool {
	return len(place.Launch.Command) > 0 && place.Launch.Fingerprint(cl.crew.store.Salt()) == fingerprint
}

// revive gives an interrupted run a driver again. With a reason to stop, that only winds it up. The caller holds gate.
func (c *Crew) revive(r run.Run, place worker.Place, stopped error) (*liveRun, error) {
	task, err := c.store.Task(r.ID)
	if err != nil {
		return nil, err
	}
	unread, err := c.store.UnreadSteers(r.ID)
	if err != nil {
		return nil, err
	}
	var p progress
	if err := c.store.Progress(r.ID, &p); err != nil {
		return nil, err
	}
	l := c.newLiveRun(r, task, place, p)
	l.interrupted = true
	for _, steer := range unread {
		l.inbox.add(steer.ID, steer.Text)
	}
	if err := c.store.Move(r.ID, r.State, l.State); err != nil {
		l.discard()
		return nil, err
	}
	if stopped != nil {
		l.stop(stopped)
	}
	c.start(l)
	return l, nil
}
