package crew

import (
	"context"
	"time"

	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// admit stores the run and starts its driver.
func (c *Crew) admit(a store.Admission, place worker.Place, pid int) (run.Run, error) {
	r := a.Run
	c.gate.Lock()
	defer c.gate.Unlock()
	if c.ctx.Err() != nil {
		return r, ErrStopping
	}
	if err := c.checkRoom(); err != nil {
		return r, err
	}
	if err := c.checkCycle(r); err != nil {
		return r, err
	}
	if err := c.supersedeInterrupted(r); err != nil {
		return r, err
	}
	l := c.newLiveRun(r, a.Task, place, progress{})
	l.Created, l.shown.pid = time.Now().UTC(), pid
	a.Run, a.Task = l.Run, l.redact(a.Task)
	if err := c.store.Admit(a); err != nil {
		l.discard()
		return r, err
	}
	r = l.Run
	c.start(l)
	return r, nil
}

func (c *Crew) checkRoom() error {
	if live, _ := c.Busy(); live >= maxLive {
		return run.Errorf(run.InvalidRequest, "%d runs are live or queued, which is the limit; wait for some, or kill some", live)
	}
	return nil
}

// supersedeInterrupted ends the interrupted run that r resumes, which frees its session. The caller holds gate.
func (c *Crew) supersedeInterrupted(r run.Run) error {
	if r.Previous == "" || c.liveRun(r.Previous) != nil {
		return nil
	}
	previous, err := c.store.Run(r.Previous)
	if err != nil || previous.State.Ended() {
		return err
	}
	return c.end(previous.ID, run.Failure(run.Errorf(run.KilledByRequest, "it was interrupted, and then resumed as %s", r.ID)))
}

// newLiveRun takes a place in the queue for r, unless it must wait for something else first. The caller must start or discard it.
func (c *Crew) newLiveRun(r run.Run, task string, place worker.Place, p progress) *liveRun {
	l := &liveRun{
		Run: r, crew: c, name: r.Name(), task: task, place: place, progress: p, redact: place.Launch.Redactor(), done: make(chan struct{}),
	}
	l.ctx, l.stop = context.WithCancelCause(c.ctx)
	l.allowance.Left, _ = l.timeLimit()
	l.State = run.Queued
	waiting, _ := c.upstream(r.After, incomplete) // its driver meets any error again
	switch {
	case r.Chore != "" || p.merging():
		l.State = run.Merging
	case place.Config.Workers > 0 && (p.Prepared || !waiting):
		if l.ticket = c.slots.enter(place.Config.Workers); l.ticket.isGranted() {
			l.State = run.Running
		}
	}
	return l
}

// start gives a run its driver. The caller holds gate.
func (c *Crew) start(l *liveRun) {
	c.mu.Lock()
	c.live[l.ID] = l
	c.mu.Unlock()
	c.changed.Fire()
	c.drivers.Go(func() {
		l.drive()
		l.discard()
		c.mu.Lock()
		delete(c.live, l.ID)
		c.mu.Unlock()
		close(l.done)
		c.changed.Fire()
	})
}
