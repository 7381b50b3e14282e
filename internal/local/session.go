package local

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// host gets a host for a run of this kind, unless this machine could not keep it in. It changes place to match.
func (e *Environment) host(ctx context.Context, place *worker.Place, kind run.Kind) (_ dsh.Host, release func(), _ error) {
	if err := place.CheckSandbox(); err != nil {
		return nil, nil, err
	}
	vacate := func() {}
	if kind == run.KindLead {
		place.Launch.Lead, place.Launch.FullTools, place.Config.FullTools = true, true, true
		// A Lead has a host to itself. It takes the first that is free, so that a follow-up or the next team finds it warm.
		for n, busy := 0, (<-chan struct{})(nil); n == 0 || busy != nil; n++ {
			place.Launch.Isolate = fmt.Sprint("lead-", n)
			vacate, busy = e.locks.try(place.Launch.Isolate)
		}
	}
	host, releaseHost, err := e.Hosts.Acquire(ctx, place.Launch, place.Config.IdleExit)
	if err != nil {
		vacate()
		return nil, nil, err
	}
	return host, func() { releaseHost(); vacate() }, nil
}

// session is a DSH session, with the leash of its commands.
type session struct {
	dsh.Session
	close func() error
	// filter deals with the events that are about this machine, and reports whether one goes on.
	filter func(*dsh.Event) bool
}

func (s session) Close() error { return s.close() }

func (s session) Events() (events []dsh.Event) {
	for _, e := range s.Session.Events() {
		if s.filter(&e) {
			events = append(events, e)
		}
	}
	return events
}

// open opens the run's session in a place. With onEvent, the first tool call waits for its reply to an EventHold.
func (n *runNode) open(ctx context.Context, a run.Attempt, place worker.Place, spec node.SessionSpec, onEvent func(dsh.Event)) (node.Session, error) {
	if err := place.Check(); err != nil {
		return nil, err
	}
	if spec.Isolate {
		place.Launch.Isolate, place.Config.IdleExit = n.run.ID, time.Second
	}
	host, release, err := n.host(ctx, &place, n.run.Kind)
	if err != nil {
		return nil, err
	}
	leash, bounds, err := place.Confine(n.Leashes, n.run.ID, spec.Slot)
	if err != nil {
		release()
		return nil, err
	}
	var s session
	s.close = sync.OnceValue(func() error {
		defer release()
		return leash.EndDuring(func() {
			if s.Session != nil {
				s.Session.Close()
			}
		})
	})
	n.onFence(a, func() { _ = s.close() }) // the driver has closed it and seen the error, unless it failed to open
	opening := dsh.Opening{
		Session: n.run.Session, Resume: spec.Exists || a.Number > 1 || n.run.Previous != "", Dir: n.run.Dir, Model: n.run.Model,
		Bounds: bounds, Prompt: worker.Prompt(place, host.Tools()), Tools: spec.Tools, HoldTools: onEvent != nil,
	}
	if spec.Plugin != nil {
		// A Lead has DSH's own persona, and its goal tools.
		opening.Prompt.Sections = map[string]string{}
		opening.Prompt.DeniedTools = slices.DeleteFunc(opening.Prompt.DeniedTools, func(tool string) bool { return tool == "create_goal" })
		setup, handle := spec.Plugin(host.Act)
		if err := host.MountLead(ctx, setup, handle); err != nil {
			return nil, err
		}
	}
	if opening.Model == (run.Model{}) { // a Lead from an older store
		if opening.Model, err = n.resolveModel(ctx, host, &n.run); err != nil {
			return nil, err
		}
	}
	if s.Session, err = dsh.OpenOrStart(host, opening, !spec.Exists); err != nil {
		return nil, err
	}
	s.filter = func(e *dsh.Event) bool {
		if onEvent != nil {
			onEvent(*e)
		}
		if e.Kind == dsh.EventDenied {
			e.Text = place.Denied(e.ExitCode, n.Redact(e.Text))
			return e.Text != ""
		}
		return e.Kind != dsh.EventHold
	}
	return s, nil
}
