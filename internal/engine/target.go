package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// planMerge decides whether a run has a worktree, and if so fixes where its work goes. It returns the repository if it opened that.
func (e *Engine) planMerge(ctx context.Context, env Environment, s Spawn, r *run.Run) (repo merge.Repo, err error) {
	cfg, resumed := env.Config(), r.HasSession || s.Previous != nil
	after := slices.DeleteFunc(slices.Clone(s.Dependencies), func(dependency run.Run) bool { return dependency.Merge == nil })
	asked := merge.Target{Branch: s.Branch, Uncommitted: s.Uncommitted}
	targeted := asked != merge.Target{}
	wanted := r.Worktree != "" || needsWorktree(s.Options) != "" || targeted ||
		!resumed && r.Kind == run.KindWorker && (cfg.Check != "" || cfg.Hooks || cfg.Review != "" && s.Review != run.Off || len(after) > 0)
	if s.Worktree != nil {
		wanted = *s.Worktree
	}
	var spec run.MergeSpec
	switch {
	case !wanted && needsWorktree(s.Options) != "":
		return nil, run.Errorf(run.InvalidRequest, "%s needs a worktree; allow one, or leave that out", needsWorktree(s.Options))
	case !wanted && targeted:
		return nil, run.Errorf(run.InvalidRequest, "`branch` and `uncommitted` say where a worktree starts; allow one, or leave them out")
	case s.Branch != "" && s.Uncommitted:
		return nil, errUncommittedBranch
	case resumed && wanted != (r.Worktree != ""):
		return nil, run.Errorf(run.InvalidRequest,
			"a resumed worker stays in %s, so it cannot gain or lose a worktree or its check; start a new run", r.Dir)
	case !wanted:
		return nil, nil
	case resumed:
		spec, err = e.resumedSpec(ctx, env, s, asked)
	default:
		spec, repo, err = e.newMergeSpec(ctx, env, s.Origin, asked, after)
	}
	if err == nil {
		err = e.followDependencies(&spec, after, resumed, targeted)
	}
	if r.Branch, r.Uncommitted = "", spec.Uncommitted(); spec.Named {
		r.Branch = spec.Onto
	}
	spec.Rules, spec.Repairs = rulesOf(env), cfg.Repairs
	r.Merge = &spec
	return repo, err
}

var errUncommittedBranch = run.Errorf(run.InvalidRequest,
	"work on uncommitted files lands in those files, and so on no branch; commit them first, or leave out the branch")

// newMergeSpec is where the work of a new worker with a worktree would go, or why it can have none.
func (e *Engine) newMergeSpec(ctx context.Context, env Environment, from Origin, t merge.Target, after []run.Run) (spec run.MergeSpec, _ merge.Repo, _ error) {
	checkout, err := env.Checkout(ctx)
	if errors.Is(err, git.ErrNoRepository) {
		return spec, nil, run.Errorf(run.InvalidRequest,
			"%s is not in a git repository, and a worktree needs one; run `git init` and commit, or go without a worktree and a check", from.Caller.Dir)
	}
	if err == nil && t == (merge.Target{}) {
		t, err = e.inheritedTarget(ctx, checkout, after)
	}
	if err == nil {
		spec, err = checkout.SpecFor(ctx, from.Caller.Director, t)
	}
	if err == nil && spec.Start != "" {
		err = e.checkNoneWaits(checkout.Project, spec.Onto)
	}
	if err != nil {
		return spec, nil, run.AsError(err, run.InvalidRequest)
	}
	spec.Subdir = strings.TrimPrefix(strings.TrimPrefix(from.Caller.Dir, from.Project), "/")
	return spec, checkout.Repo, nil
}

// checkNoneWaits refuses to make a branch anew under the work that waits for a deleted one, which would be dropped.
func (e *Engine) checkNoneWaits(project, onto string) error {
	branches, err := e.Store.Unlanded(project)
	for _, b := range branches {
		if b.Onto == onto && b.Named() {
			return run.Errorf(run.InvalidRequest, "the branch %s is gone, and the work of %s waits for it; restore it with `git branch %s %.12s`, "+
				"or drop that work", onto, b.Merges[0].Name, render.ShellWord(onto), b.Base())
		}
	}
	return err
}

// inheritedTarget is where the work of a run's dependencies is or will be, if that is not the commit which is checked out.
func (e *Engine) inheritedTarget(ctx context.Context, checkout merge.Checkout, after []run.Run) (t merge.Target, _ error) {
	for _, dependency := range after {
		theirs, last, ahead, err := e.whereWorkGoes(dependency)
		if err != nil {
			return t, err
		}
		head, _ := checkout.Resolve(ctx, git.Heads+theirs.Onto) // the run itself reports a broken repository
		switch {
		case theirs.Named && (ahead || head != ""):
			return merge.Target{Branch: theirs.Onto}, nil
		case theirs.Uncommitted() && !ahead && last.State == store.Landed && head != "":
			committed, sure, _ := checkout.Contains(ctx, head, last.Parent, last.Commit)
			t.Uncommitted = t.Uncommitted || !committed && (sure || hasUncommitted(ctx, checkout, last))
		}
	}
	return t, nil
}

// hasUncommitted reports whether the user has uncommitted changes in the files of a merge.
func hasUncommitted(ctx context.Context, checkout merge.Checkout, m store.Merge) bool {
	changes, _ := checkout.Changes(ctx, m.Parent, m.Commit) // git may have pruned it
	paths, _ := checkout.Uncommitted(ctx, true)
	return slices.ContainsFunc(changes, func(c git.Change) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(c.Path, path) }) // a new directory is one path
	})
}

// resumedSpec is that of the run before, unless the director asks for another target and none of the worker's work waits.
func (e *Engine) resumedSpec(ctx context.Context, env Environment, s Spawn, asked merge.Target) (run.MergeSpec, error) {
	before := *s.Previous.Merge
	if asked == (merge.Target{}) || asked.Uncommitted && before.Uncommitted() {
		return before, nil
	}
	last, err := e.Store.LastMerge(s.Previous.Worker)
	same := asked.Branch == before.Onto && !before.Uncommitted()
	switch {
	case err != nil:
		return before, err
	case before.Uncommitted() && last.State != store.Landed:
		return before, errUncommittedBranch
	case !same && last.State == store.Waiting:
		return before, run.Errorf(run.InvalidRequest, "the work of %s waits to land on %s; land or drop it first", s.Previous.Name(), before.Target())
	}
	spec, _, err := e.newMergeSpec(ctx, env, s.Origin, asked, nil)
	if spec.Subdir = before.Subdir; same {
		spec.Integration = before.Integration
	}
	return spec, err
}

// whereWorkGoes has the spec and the last merge of a run's worker. ahead is set if it has work that is still to land.
func (e *Engine) whereWorkGoes(r run.Run) (_ *run.MergeSpec, last store.Merge, ahead bool, err error) {
	if r.Phase != run.PhaseNew { // or it is of the same batch
		if r, err = e.Store.NewestOfSession(r.Session); err != nil {
			return nil, last, false, err
		}
	}
	last, err = e.Store.LastMerge(r.Worker)
	return r.Merge, last, r.Unfinished() || last.State == store.Waiting, err
}

// followDependencies puts a run's work on the integration branch where theirs is, or will be.
// With fixed the run's own is settled, and with targeted the place where it lands.
func (e *Engine) followDependencies(spec *run.MergeSpec, after []run.Run, fixed, targeted bool) error {
	for _, dependency := range after {
		theirs, _, ahead, err := e.whereWorkGoes(dependency)
		if err != nil {
			return err
		} else if !ahead {
			continue
		}
		elsewhere := theirs.Target() != spec.Target()
		switch {
		case elsewhere && (targeted || spec.Named || spec.Uncommitted()):
			return run.Errorf(run.InvalidRequest,
				"the work of %s goes to %s, and this run's to %s; land it first, or give both the same", dependency.Name(), theirs.Target(), spec.Target())
		case fixed && theirs.Integration != spec.Integration:
			return run.Errorf(run.InvalidRequest,
				"the work of %s goes to another integration branch than this run's; land it first", dependency.Name())
		}
		spec.Integration, spec.Onto, spec.Named, fixed = theirs.Integration, theirs.Onto, spec.Named || theirs.Named, true
	}
	return nil
}

// establish makes the new branches of a batch, and reads the user's files for it. It returns notes by each run's place.
// undo takes the branches away again.
func (b *Batch) establish(ctx context.Context) (notes map[int][]string, undo func(), _ error) {
	notes, done := map[int][]string{}, map[string]bool{}
	var undos []func()
	undo = func() {
		for _, undo := range undos {
			undo()
		}
	}
	for i, p := range b.pending {
		spec := p.admission.Run.Merge
		if spec == nil || spec.Start == "" && !spec.Uncommitted() || done[spec.Target()] {
			continue
		}
		checkout, err := p.driver.env.Checkout(ctx)
		if err != nil {
			return nil, undo, &store.Refusal{Index: i, Err: run.AsError(err, run.InvalidRequest)}
		}
		note, unmake, err := checkout.Establish(ctx, *spec)
		if undos, done[spec.Target()] = append(undos, unmake), true; err != nil {
			return nil, undo, &store.Refusal{Index: i, Err: run.AsError(err, run.InvalidRequest)}
		} else if note != "" {
			notes[i] = []string{note}
		}
	}
	return notes, undo, nil
}
