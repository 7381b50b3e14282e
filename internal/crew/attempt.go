package crew

import (
	"context"
	"errors"
	"fmt"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// A run whose host has died this often gets a host of its own. If that dies too, the run is to blame.
const lossesBeforeIsolation = 2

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

	leash, bounds, err := l.place.Confine(l.crew.leashes, l.ID, l.ticket.number)
	if err != nil {
		return run.Envelope{}, err
	}
	session, err := l.open(host, bounds)
	if err != nil {
		_ = leash.End(l.ctx) // it has had no command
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
