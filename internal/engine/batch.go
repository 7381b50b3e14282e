package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Batch gathers runs that are admitted in one transaction. It must be closed.
type Batch struct {
	engine  *Engine
	pending []pending
}

// pending is a run that has passed every test but the store's.
type pending struct {
	driver    *driver
	admission store.Admission
	// repo is set for a new worktree.
	repo merge.Repo
}

// NewBatch is an empty batch.
func (e *Engine) NewBatch() *Batch { return &Batch{engine: e} }

// Add returns the run that a spawn would make, which can be a dependency of those that follow.
func (b *Batch) Add(ctx context.Context, s Spawn) (run.Run, error) {
	p, err := b.engine.prepare(ctx, s)
	if errors.Is(err, dsh.ErrHostLost) {
		if p, err = b.engine.prepare(ctx, s); errors.Is(err, dsh.ErrHostLost) {
			err = run.Errorf(run.SpawnFailed, "DSH exits as soon as it is used; run `troupe doctor`")
		}
	}
	if err == nil {
		b.pending = append(b.pending, p)
	}
	return p.admission.Run, err
}

// Close gives up the runs that were not admitted.
func (b *Batch) Close() {
	for _, p := range b.pending {
		p.driver.release()
	}
	b.pending = nil
}

// Admit stores all the runs in their first phases and starts their drivers, or does nothing.
// A refusal that is one run's is a *store.Refusal.
func (b *Batch) Admit(ctx context.Context) ([]api.Started, error) {
	e, all := b.engine, b.pending
	var started []api.Started
	notes, undo, err := b.establish(ctx)
	if err != nil {
		undo()
		return nil, err
	}
	err = e.locked(func() error {
		admissions, events, err := b.plan()
		if err != nil {
			return err
		}
		runs, err := e.Store.AdmitAll(admissions, events)
		if err != nil {
			return err
		}
		b.pending = nil
		for i, p := range all {
			d := p.driver
			if d.Run = runs[i]; d.Kind == run.KindLead { // the store has made its message a steer
				d.task = ""
				if err := d.restoreSteers(d.Run); err != nil {
					d.stop(err)
				}
			}
			started = append(started, api.Started{Run: d.Run, PID: d.hostPID})
			e.start(d)
		}
		return nil
	})
	if errors.Is(err, store.ErrRepeat) {
		for _, p := range all {
			before, err := e.StartedBy(p.admission.Request)
			if err != nil {
				return nil, err
			}
			started = append(started, before)
		}
		return started, nil
	} else if err != nil {
		undo()
	}
	// Each warning about the checkout is given once.
	var toldInPlace, toldUncommitted bool
	for i, s := range started {
		repo := all[i].repo
		if toldUncommitted || s.Uncommitted {
			repo = nil
		}
		if s.Kind.HasModel() && (s.Merge != nil || !toldInPlace) {
			started[i].Notes = slices.Concat(notes[i], e.spawnNotes(ctx, s.Run, repo))
		}
		toldInPlace, toldUncommitted = toldInPlace || s.Merge == nil, toldUncommitted || repo != nil
	}
	return started, err
}

// Try refuses what Admit would, and starts nothing. Only Close may follow.
func (b *Batch) Try() error {
	return b.engine.locked(func() error {
		admissions, events, err := b.plan()
		if err != nil {
			return err
		}
		return b.engine.Store.TryAdmitAll(admissions, events)
	})
}

// plan gives each run its first event. It needs admitMu.
func (b *Batch) plan() (_ []store.Admission, _ []run.Event, err error) {
	if live, more := b.engine.Driven(), len(b.pending); live+more > maxLive {
		limit := "which is the limit"
		if more > 1 {
			limit = fmt.Sprintf("and %d more would pass the limit of %d", more, maxLive)
		}
		return nil, nil, run.Errorf(run.InvalidRequest, "%d runs are live or queued, %s; wait for some, or kill some", live, limit)
	}
	var runs []run.Run
	admissions, events := make([]store.Admission, len(b.pending)), make([]run.Event, len(b.pending))
	for i, p := range b.pending {
		p.driver.Run, admissions[i] = p.admission.Run, p.admission
		admissions[i].Task = p.driver.env.Redact(p.driver.task)
		runs = append(runs, p.admission.Run)
	}
	g := b.engine.graphWith(runs)
	for i, p := range b.pending {
		if events[i], err = p.driver.firstEvent(g); err != nil {
			return nil, nil, &store.Refusal{Index: i, Err: err}
		}
	}
	return admissions, events, nil
}
