package engine

import (
	"context"
	"slices"
	"strings"

	"troupe/internal/run"
	"troupe/internal/store"
)

// newestOf is where the workers of these runs have got to.
func (e *Engine) newestOf(ids []string) ([]run.Run, error) {
	var newest []run.Run
	g := e.newGraph(nil)
	for _, id := range ids {
		r, err := g.newest(id)
		if err != nil {
			return nil, err
		}
		newest = append(newest, *r)
	}
	return newest, nil
}

// Upstream visits the workers that a run waits for, directly or through one that has not ended, until found is true of one.
func (e *Engine) Upstream(after []string, found func(run.Run) bool) (bool, error) {
	return e.newGraph(nil).upstream(after, func(r *run.Run) bool { return found(*r) })
}

// dependencies are the newest runs of the workers in After. It fails if one has ended in anything but success or a question.
func (d *driver) dependencies() (newest []run.Run, blocked bool, err error) {
	if newest, err = d.engine.newestOf(d.After); err != nil {
		return nil, false, run.AsError(err, run.Internal)
	}
	for _, r := range newest {
		if !r.Unfinished() && r.State != run.Completed {
			return nil, false, run.Errorf(run.DependencyFailed,
				"it waited for %s (%s), which ended as %s; retry that, and this one comes with it", r.Name(), r.ID, r.State)
		}
	}
	return newest, slices.ContainsFunc(newest, run.Run.Unfinished), nil
}

// awaitDependencies is PhaseBlocked.
func (d *driver) awaitDependencies() error {
	after, err := d.engine.newestOf(d.After)
	if err != nil {
		return run.AsError(err, run.Internal)
	}
	var sessions []string
	for _, r := range after {
		sessions = append(sessions, r.Session)
	}
	ended, stop := d.engine.endings.watch(sessions)
	defer stop()
	for d.ctx.Err() == nil {
		if _, blocked, err := d.dependencies(); err != nil || !blocked {
			return err
		}
		select {
		case <-ended:
		case <-d.ctx.Done():
		}
	}
	return context.Cause(d.ctx)
}

// resultsOf is what follows a brief of the runs that it waited for.
func (e *Engine) resultsOf(completed []run.Run) (string, error) {
	if len(completed) == 0 {
		return "", nil
	}
	texts := []string{resultsFollow}
	for _, r := range completed {
		if last, err := e.Store.LastMerge(r.Worker); err != nil {
			return "", err
		} else if last.State == store.Dropped {
			return "", run.Errorf(run.DependencyFailed, "it waited for %s (%s), whose work was dropped; spawn it without that one", r.Name(), r.ID)
		}
		envelope, err := e.Store.Envelope(r.ID)
		if err != nil {
			return "", err
		}
		texts = append(texts, resultMessage(r, envelope))
	}
	return strings.Join(texts, "\n"), nil
}

// checkDependenciesKept fails if the work that this run started from has been dropped since.
func (d *driver) checkDependenciesKept() error {
	record, err := d.engine.Store.Worktree(d.Worker)
	if err != nil {
		return err
	}
	return d.merger.CheckDependencies(d.ctx, d.ID, record.Base)
}
