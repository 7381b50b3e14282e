package crew

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// A run whose host has died this often gets a host of its own. If that dies too, the run is to blame.
const lossesBeforeIsolation = 2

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
		l.crew.changed.fire()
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

// converse sees the worker through one turn, in as many hosts as that takes. Only this counts against its time.
func (l *liveRun) converse() (run.Envelope, error) {
	if err := l.takeSlot(); err != nil {
		return run.Envelope{}, err
	}
	_, overrun := l.timeLimit()
	defer l.allowance.Run(func() { l.stop(overrun) })()

	for losses := 0; ; losses++ {
		envelope, err := l.attempt()
		switch {
		case !errors.Is(err, dsh.ErrHostLost):
			return envelope, err
		case l.ctx.Err() != nil:
			return envelope, context.Cause(l.ctx)
		case losses == lossesBeforeIsolation:
			return envelope, run.Errorf(run.NonzeroExit,
				"DSH died %d times under this run, the last time with no other run in it: %v; see its log, then resume it", losses+1, err)
		case losses+1 == lossesBeforeIsolation:
			l.place.Launch.Isolate = l.ID
			l.place.Config.IdleExit = time.Second
		}
		l.interrupted = true
		l.note(fmt.Sprintf("%v; resuming", err))
	}
}

func (l *liveRun) timeLimit() (time.Duration, *run.Error) {
	if l.Timeout > 0 {
		return l.Timeout, run.Errorf(run.Timeout, "not finished within its timeout of %s; resume it to go on", l.Timeout)
	}
	deadline := l.place.Config.Deadline
	return deadline, run.Errorf(run.DeadlineExceeded,
		"not finished within the deadline of %s; resume it to go on, or raise `deadline`", deadline)
}

// attempt works in one host. When it returns, the session is free and the attempt's processes are gone.
func (l *liveRun) attempt() (run.Envelope, error) {
	if err := l.place.Check(); err != nil {
		return run.Envelope{}, err
	}
	host, release, err := l.acquireHost()
	if err != nil {
		return run.Envelope{}, err
	}
	defer release()
	l.show(func(s *liveStatus) { s.pid = host.PID() })

	leash := l.crew.warden.New(l.ID)
	bounds, err := l.place.Bounds(l.ticket.number, leash.Prefix())
	if err != nil {
		return run.Envelope{}, err
	}
	session, err := l.open(host, bounds)
	if err != nil {
		return run.Envelope{}, err
	}
	talk := conversation{run: l, session: session}
	envelope, err := talk.hold()
	if stray := leash.EndDuring(talk.close); stray != nil {
		l.note(stray.Error())
		if err == nil {
			err = run.Errorf(run.Internal, "the worker finished, but its processes could not all be stopped: %v; "+
				"see its log for its answer", stray)
		}
	}
	return envelope, err
}

// acquireHost lets a run that was reported as started reach a warm host even if it is killed at
// once, so that it always has a session to resume.
func (l *liveRun) acquireHost() (dsh.Host, func(), error) {
	ctx := l.ctx
	if !l.interrupted {
		ctx = l.crew.ctx
	}
	host, release, err := l.crew.acquire(ctx, l.place)
	if err != nil && l.ctx.Err() != nil {
		err = context.Cause(l.ctx)
	}
	return host, release, err
}

func (l *liveRun) open(host dsh.Host, bounds dsh.Bounds) (dsh.Session, error) {
	opening := dsh.Opening{
		Session: l.Session, Resume: l.HasSession || l.interrupted, Dir: l.Dir, Model: l.Model,
		Bounds: bounds, Prompt: worker.Prompt(l.place, host.Tools()), Tools: []dsh.Tool{worker.Ask}, HoldTools: l.snapshot != nil,
	}
	return dsh.OpenOrStart(host, opening, !l.HasSession)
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
	c.changed.fire()
	return nil
}
