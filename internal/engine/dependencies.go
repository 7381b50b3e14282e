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
	for _, id := range ids {
		r, err := e.Store.Run(id)
		if err == nil && r.Next != "" {
			r, err = e.Store.NewestOfSession(r.Session)
		}
		if err != nil {
			return nil, err
		}
		newest = append(newest, r)
	}
	return newest, nil
}

// Upstream visits the workers that a run waits for, directly or through one that has not ended, until found is true of one.
func (e *Engine) Upstream(after []string, found func(run.Run) bool) (bool, error) {
	return e.upstream(nil, after, found)
}

func (e *Engine) upstream(drafts []run.Run, after []string, found func(run.Run) bool) (bool, error) {
	seen := map[string]bool{}
	for after = slices.Clone(after); len(after) > 0; {
		newest, err := e.newestWith(drafts, after)
		if err != nil {
			return false, err
		}
		after = nil
		for _, r := range newest {
			if seen[r.ID] {
				continue
			}
			if seen[r.ID] = true; found(r) {
				return true, nil
			}
			if !r.State.Ended() {
				after = append(after, r.After...)
			}
		}
	}
	return false, nil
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
	for d.ctx.Err() == nil {
		changed := d.engine.Changed.Next()
		if _, blocked, err := d.dependencies(); err != nil || !blocked {
			return err
		}
		select {
		case <-changed:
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
