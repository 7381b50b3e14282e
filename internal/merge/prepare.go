package merge

import (
	"cmp"
	"context"
	"maps"
	"os"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Briefing is what a worker must know of a worktree that has changed since it last saw it.
type Briefing struct {
	// Moved is set if newer work has come in, and Base is the commit that the worker's own is measured from.
	Moved bool
	Base  string
	// Before is the worker's commit from before that.
	Before string
	// Conflict is what the worker has to resolve, and Setup a setup that its own work may have broken.
	Conflict, Setup *Fault
	// Dropped is the commit of earlier work that was taken out.
	Dropped string
	// Remade is set if uncommitted files have gone with the directory.
	Remade bool
}

// Prepare makes the worktree ready for the worker. With catchUp it also brings in the integration branch.
func (j *Job) Prepare(ctx context.Context, catchUp bool) (b Briefing, err error) {
	fresh := j.record.Worker == ""
	if fresh {
		if err := j.begin(ctx); err != nil {
			return b, err
		}
	}
	if b.Remade, err = j.restore(ctx); err != nil {
		return b, err
	}
	if !j.record.Made {
		err = j.make(ctx)
	} else {
		err = j.Commit(ctx, "work from before "+run.ShortID(j.run.ID), none)
	}
	if err == nil && catchUp && !fresh && len(j.flawed)+len(j.submodules) == 0 {
		remade := b.Remade
		b, err = j.CatchUp(ctx)
		b.Remade = remade
	}
	if err != nil {
		return b, err
	}
	if len(j.flawed) > 0 {
		b.Conflict = j.unfinished()
	}
	if b.Conflict == nil {
		if b.Setup, err = j.provide(ctx); err != nil {
			return b, err
		}
	}
	merges, err := j.yard.store.MergesOf(j.run.Worker)
	if catchUp && len(merges) > 0 {
		if last := merges[len(merges)-1]; last.Fate == store.Dropped {
			b.Dropped = last.Commit
		}
		b.Moved = b.Moved || fresh
	}
	b.Base, j.record.Made = j.record.Base, true
	dirErr := makeDir(j.Dir(), j.plan.Own.Dir)
	saveErr := j.yard.store.SaveWorktree(j.record, false) // it is made, whatever else has failed
	return b, cmp.Or(err, dirErr, saveErr)
}

// begin plans a worktree at the tip of the integration branch.
func (j *Job) begin(ctx context.Context) error {
	tip, err := j.tip(ctx)
	if err != nil {
		return err
	}
	name := run.ShortID(j.run.Worker)
	if j.run.Label != "" {
		name = slug(j.run.Label) + "-" + name
	}
	j.record = store.Worktree{
		Worker: j.run.Worker, Project: j.run.Project, Name: j.run.Name(), Dir: j.Dir(), Branch: j.plan.Prefix + "workers/" + name, Base: tip,
	}
	return j.yard.store.SaveWorktree(j.record, false)
}

// restore brings back a branch or a directory that is missing. Either has all the committed work.
func (j *Job) restore(ctx context.Context) (remade bool, _ error) {
	repo := j.site.Repo
	head, err := repo.Resolve(ctx, git.Heads+j.record.Branch)
	if err == nil && head == "" {
		head, err = j.record.Base, repo.MoveRef(ctx, git.Heads+j.record.Branch, "", j.record.Base)
	}
	j.head = head
	if _, missing := os.Lstat(j.Dir()); missing != nil && j.record.Made {
		j.record.Made, remade = false, true
		saveErr := j.yard.store.SaveWorktree(j.record, true)
		err = cmp.Or(err, saveErr)
	}
	return remade, err
}

// make checks the branch out. No worker has been in a directory that is not Made, so one may be replaced.
func (j *Job) make(ctx context.Context) error {
	j.site.Tell("making its worktree")
	w, err := j.site.Repo.AddWorktree(ctx, j.Dir(), j.record.Branch)
	if err != nil {
		return err
	}
	j.record.Ready, j.record.Provided, j.record.Copied = false, nil, nil
	if j.record.Loading != "" {
		return j.finishLoading(ctx, w)
	}
	if err := j.load(ctx, w, j.head); err != nil || !j.record.Joining {
		return err
	}
	j.flawed, err = j.unresolved(ctx, j.head, none)
	return err
}

func (j *Job) load(ctx context.Context, w *git.Worktree, commit string) error {
	empty, err := w.Load(ctx, commit)
	if len(empty) > 0 {
		j.note("the submodule %s was empty in the worktree, as in your checkout; `git submodule update --init` fills it", run.List(empty))
	}
	return err
}

// provide runs `copy` and `setup`, and remembers what they wrote so that it does not pass for the worker's work.
// A setup that fails is for the worker to mend if it has work of its own, and otherwise an error.
func (j *Job) provide(ctx context.Context) (*Fault, error) {
	if j.record.Ready || j.plan.Setup == "" && len(j.plan.Copy) == 0 {
		return nil, nil
	}
	var before map[string]string
	var err error
	if j.record.Made {
		if before, err = j.loose(ctx); err != nil {
			return nil, err
		}
	}
	copied, err := j.site.copyInto(ctx, j.Dir())
	if err != nil {
		return nil, err
	}
	fault, setupErr := j.site.setUp(ctx, j.Dir())
	after, err := j.loose(context.WithoutCancel(ctx))
	provided := map[string]string{}
	maps.Copy(provided, j.record.Provided)
	for _, path := range changedSince(before, after) {
		provided[path] = after[path]
	}
	j.record.Provided, j.record.Copied, j.record.Ready = provided, append(j.record.Copied, copied...), fault == nil && setupErr == nil
	saveErr := j.yard.store.SaveWorktree(j.record, false) // what a failed setup wrote is not the worker's either
	if err := cmp.Or(setupErr, err, saveErr); err != nil || fault == nil {
		return nil, err
	}
	if changes, err := j.pending(ctx); err != nil || len(changes) > 0 {
		return fault, err
	}
	return nil, fault.Explain("%s; mend `setup`, and start the run again")
}

func (j *Job) loose(ctx context.Context) (map[string]string, error) {
	w, err := j.site.Repo.Worktree(j.Dir())
	if err != nil {
		return nil, err
	}
	staged, err := w.Peek(ctx, none)
	if err != nil {
		return nil, err
	}
	loose := looseFiles(j.Dir(), staged)
	_, err = w.EditedSubmodules(ctx, func(path string) bool {
		loose[path] = stamp(j.Dir() + "/" + path)
		return true
	})
	return loose, err
}
