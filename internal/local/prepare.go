package local

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

func (w *worktree) Prepare(ctx context.Context, tip string, slot int) (b node.Briefing, err error) {
	fresh := w.record.Worker == ""
	if fresh {
		if err := w.begin(tip); err != nil {
			return b, err
		}
	}
	if b.Remade, err = w.restore(ctx, tip); err != nil {
		return b, err
	}
	trimmed := w.record.Trimmed && w.record.Made
	defer func() { b.Trimmed = trimmed }()
	b.Remade, w.record.Trimmed = b.Remade || w.record.Trimmed && !w.record.Made, false
	if before, err := w.Store.Run(w.run.Previous); err == nil && before.Merge != nil && !sameProvisions(before.Merge.Rules, w.run.Merge.Rules) {
		w.record.Ready = false
	}
	if !w.record.Made {
		defer w.prepareCheckout()
		if err = w.make(ctx); err == nil {
			err = w.copyInstructions(ctx)
		} else if fresh { // half a checkout is of no use to anyone
			_ = w.remove(context.WithoutCancel(ctx), w.repo, w.record, w.head) // what cannot go stays, for gc
		}
	} else {
		err = w.commitOrExplain(ctx, "work from before "+run.ShortID(w.run.ID), nil)
	}
	if err == nil && tip != "" && !fresh && len(w.unresolved)+len(w.submodules) == 0 {
		remade := b.Remade
		b, err = w.catchUp(ctx, tip)
		b.Remade = remade
	}
	if err != nil {
		return b, err
	}
	if b.Conflict = cmp.Or(w.unfinished(), b.Conflict); b.Conflict == nil {
		if b.Setup, err = w.provide(ctx, slot); err != nil {
			return b, err
		}
	}
	last, err := w.Store.LastMerge(w.run.Worker)
	if tip != "" && last.Commit != "" {
		if last.State == store.Dropped && !last.Gone {
			b.Dropped = last.Commit
		}
		b.Moved = b.Moved || fresh
	}
	if tip != "" {
		b.Unseen = w.unseen(ctx)
	}
	b.Base, w.record.Made = w.record.Base, true
	dirErr := makeDir(w.run.Worktree, w.run.Merge.Subdir)
	saveErr := w.Store.SaveWorktree(w.record, false) // it is made, whatever else has failed
	return b, cmp.Or(err, dirErr, saveErr)
}

// begin plans a worktree at the tip of the integration branch.
func (w *worktree) begin(tip string) error {
	name := run.ShortID(w.run.Worker)
	if w.run.Label != "" {
		name = merge.Slug(w.run.Label) + "-" + name
	}
	w.record = store.Worktree{
		Worker: w.run.Worker, Project: w.run.Project, Name: w.run.Name(), Dir: w.run.Worktree, Branch: w.run.Merge.Prefix + "workers/" + name, Base: tip,
	}
	return w.Store.SaveWorktree(w.record, false)
}

func sameProvisions(a, b run.Rules) bool { return a.Setup == b.Setup && slices.Equal(a.Copy, b.Copy) }

// restore brings back a branch or a directory that is missing. Either has all the committed work.
func (w *worktree) restore(ctx context.Context, tip string) (remade bool, _ error) {
	if _, err := w.repo.Worktree(w.run.Worktree); err != nil && w.record.Made {
		if err := w.setAside(); err != nil {
			return false, err
		}
		w.record.Made, remade = false, true
		if err := w.Store.SaveWorktree(w.record, true); err != nil {
			return remade, err
		}
	}
	head, err := w.repo.Resolve(ctx, git.Heads+w.record.Branch)
	if err == nil && head == "" {
		if err = w.replaceLostBase(ctx, tip); err == nil {
			head, err = w.record.Base, w.repo.MoveRef(ctx, git.Heads+w.record.Branch, "", w.record.Base)
		}
	}
	w.head = head
	return remade, err
}

// setAside moves a directory that git no longer knows, as after a new clone. It may have the only copy of the work.
func (w *worktree) setAside() error {
	dir := w.run.Worktree
	if !exists(dir) {
		return nil
	}
	aside := dir + "-before-" + run.ShortID(w.run.ID)
	if err := os.Rename(dir, aside); err != nil {
		return err
	}
	w.report.Note("the repository no longer knew its worktree, so it got a new one; the old files are in " + aside + ", for you to delete")
	return nil
}

// replaceLostBase starts afresh if the repository lacks the commit that the worker stood on.
func (w *worktree) replaceLostBase(ctx context.Context, tip string) error {
	base, err := w.repo.Resolve(ctx, w.record.Base+"^{commit}")
	if err != nil || base != "" {
		return err
	}
	if tip == "" {
		if tip, err = w.repo.Resolve(ctx, git.Heads+w.run.Merge.Onto); err != nil {
			return err
		}
	}
	w.record.Base, w.record.Loading, w.record.Joining, w.record.Conflicts = tip, "", false, nil
	return w.Store.SaveWorktree(w.record, true)
}

// make checks the branch out. No worker has been in a directory that is not Made, so one may be replaced.
func (w *worktree) make(ctx context.Context) error {
	w.report.Activity("making its worktree")
	tree, err := w.addWorktree(ctx)
	if err != nil {
		return err
	}
	w.record.Ready, w.record.Provided, w.record.Copied = false, nil, nil
	if w.record.Loading != "" {
		return w.finishLoading(ctx, tree)
	}
	if err := w.load(ctx, tree, w.head); err != nil || !w.record.Joining {
		return err
	}
	w.unresolved, err = w.findUnresolved(ctx, w.head, nil)
	return err
}

func (w *worktree) load(ctx context.Context, tree *git.Worktree, commit string) error {
	if err := w.moveAside(ctx, commit); err != nil {
		return err
	}
	empty, err := tree.Load(ctx, commit)
	if len(empty) > 0 {
		w.report.Note("the submodule " + render.List(empty) + " was empty in the worktree, as in your checkout; `git submodule update --init` fills it")
	}
	return err
}

// provide runs `copy` and `setup`, and remembers what they wrote so that it does not pass for the worker's work.
// A setup that fails is for the worker to fix if it has work of its own, and otherwise an error.
func (w *worktree) provide(ctx context.Context, slot int) (*run.Fault, error) {
	if w.record.Ready || w.run.Merge.Setup == "" && len(w.run.Merge.Copy) == 0 {
		return nil, nil
	}
	var before map[string]string
	var err error
	if w.record.Made {
		if before, err = w.loose(ctx); err != nil {
			return nil, err
		}
	}
	copied, err := copyInto(ctx, w.repo, w.run.Merge.Copy, w.run.Worktree)
	if err != nil {
		return nil, err
	}
	fault, setupErr := w.runSetup(ctx, slot, copied)
	after, err := w.loose(context.WithoutCancel(ctx))
	provided := map[string]string{}
	maps.Copy(provided, w.record.Provided)
	for _, path := range changedSince(before, after) {
		provided[path] = after[path]
	}
	w.record.Provided, w.record.Copied, w.record.Ready = provided, append(w.record.Copied, copied...), fault == nil && setupErr == nil
	saveErr := w.Store.SaveWorktree(w.record, false) // what a failed setup wrote is not the worker's either
	if err := cmp.Or(setupErr, err, saveErr); err != nil || fault == nil {
		return nil, err
	}
	if changes, err := w.pending(ctx); err != nil || len(changes) > 0 {
		return fault, err
	}
	return nil, fault.Explain("%s; fix `setup`, and retry the run")
}

func (w *worktree) runSetup(ctx context.Context, slot int, copied []string) (fault *run.Fault, setupErr error) {
	setUp := func() bool {
		fault, setupErr = w.setUp(ctx, w.repo, w.run.Worktree, slot, w.run.Merge.Rules, w.report)
		return fault == nil && setupErr == nil
	}
	if w.record.Made { // a worker has been here
		setUp()
		return fault, setupErr
	}
	tree, err := w.repo.Worktree(w.run.Worktree)
	if err == nil {
		err = w.install(ctx, cleanTree{tree, user{project: w.project}, w.run.Worktree, copied}, w.run.Merge.Setup, setUp)
	}
	return fault, cmp.Or(setupErr, err)
}

func (w *worktree) loose(ctx context.Context) (map[string]string, error) {
	tree, err := w.repo.Worktree(w.run.Worktree)
	if err != nil {
		return nil, err
	}
	staged, err := tree.Peek(ctx, none)
	if err != nil {
		return nil, err
	}
	loose, _ := looseFiles(w.run.Worktree, staged)
	_, err = tree.EditedSubmodules(ctx, func(path string) bool {
		loose[path] = stamp(w.run.Worktree + "/" + path)
		return true
	})
	return loose, err
}
