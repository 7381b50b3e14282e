package crew

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"troupe/internal/run"
	"troupe/internal/store"
)

// drive takes a run from the queue to its envelope, or leaves it interrupted when the daemon stops.
func (l *liveRun) drive() {
	envelope, err := l.carryOut()
	l.inbox.seal()
	if errors.Is(err, ErrStopping) {
		return // the next daemon marks it
	}
	if err != nil {
		envelope = run.Failure(run.AsError(err, run.SpawnFailed))
		envelope.Error.Message = l.redact(envelope.Error.Message)
	}
	envelope.Result, envelope.Question, envelope.Model = l.redact(envelope.Result), l.redact(envelope.Question), l.sent
	envelope.Denied, envelope.Work = l.denied, l.work
	l.finish(envelope)
}

// finish stores the envelope. While the store refuses it, the envelope waits here and waiters are told why.
func (l *liveRun) finish(envelope run.Envelope) {
	for {
		err := l.crew.end(l.ID, envelope)
		if err == nil || errors.Is(err, store.ErrStale) { // a waiter has stored it
			return
		}
		slog.Error("store the envelope", "run", l.ID, "error", err)
		l.show(func(s *liveStatus) { s.unsaved = &envelope })
		l.crew.changed.Fire()
		select {
		case <-time.After(time.Second):
		case <-l.crew.ctx.Done():
			return
		}
	}
}

func (l *liveRun) carryOut() (run.Envelope, error) {
	switch {
	case l.Chore != "":
		return l.doChore()
	case l.Worktree != "":
		return l.workInWorktree()
	}
	return l.workInPlace()
}

// takeSlot waits until the worker may work. A run that was reported as started goes on even if it has been stopped.
func (l *liveRun) takeSlot() error {
	if l.ticket == nil && l.ctx.Err() == nil {
		l.ticket = l.crew.slots.enter(l.place.Config.Workers)
	}
	if l.ticket != nil {
		select {
		case <-l.ticket.granted:
		case <-l.ctx.Done():
		}
	}
	if l.ctx.Err() != nil && l.State != run.Running {
		return context.Cause(l.ctx)
	}
	if err := l.move(run.Running); err != nil {
		return run.AsError(err, run.Internal)
	}
	return nil
}

func (l *liveRun) leaveSlot() {
	if l.ticket != nil {
		l.crew.slots.leave(l.ticket)
		l.ticket = nil
	}
}

// end completes an envelope from the run's row, and stores it.
func (c *Crew) end(id string, envelope run.Envelope) error {
	r, err := c.store.Run(id)
	if err != nil {
		return err
	}
	envelope.V, envelope.RunID, envelope.Usage = run.EnvelopeVersion, id, r.Usage
	if r.HasSession {
		envelope.SessionID = r.Session
	}
	if envelope.Error != nil {
		unread, err := c.store.UnreadSteers(id)
		if err != nil {
			return err
		}
		failure := *envelope.Error
		for _, steer := range unread {
			failure.Message += fmt.Sprintf("; the text %q was not read", run.Excerpt(steer.Text, 60))
		}
		envelope.Error = &failure
	}
	if err := c.store.End(envelope); err != nil {
		return err
	}
	c.changed.Fire()
	return nil
}
