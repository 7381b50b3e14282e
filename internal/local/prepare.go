package local

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

func (w *worktree) Prepare(ctx context.Context, tip string, slot node.Slot) (b node.Briefing, err error) {
	fresh := w.record.Worker == ""
	if fresh {
		if err := w.begin(tip, slot.Machine); err != nil {
			return b, err
		}
	}
	if b.Remade, err = w.restore(ctx, tip); err != nil {
		return b, err
	}
	if w.record.Lost || w.record.Machine != slot.Machine {
		b.Remade = b.Remade || w.record.Made
		if err := w.moveTo(ctx, slot.Machine); err != nil {
			return b, err
		}
	}
	trimmed := w.record.Trimmed && w.record.Made
	defer func() { b.Trimmed = trimmed }()
	b.Remade, w.record.Trimmed = b.Remade || w.record.Trimmed && !w.record.Made, false
	if before, err := w.Store.Run(w.run.Previous); err == nil && before.Merge != nil && !sameProvisions(before.Merge.Rules, w.run.Merge.Rules) {
		w.record.Ready = false
	}
	if !w.record.Made {
		if err = w.make(ctx); err != nil && fresh { // half a checkout is of no use to anyone
			_ = w.remove(context.WithoutCancel(ctx), w.repo, w.record, w.head) // what cannot go stays, for gc
		}
	} else {
		err = w.commitOrExplain(ctx, "work from before "+run.ShortID(w.run.ID), nil)
	}
	if err == nil && tip != "" && !fresh && len(w.unresolved)+len(w.staged.Submodules) == 0 {
		remade := b.Remade
		b, err = w.catchUp(ctx, tip)
		b.Remade = remade
	}
	if err != nil {
		return b, err
	}
	// This reads the user's checkout, and so need not wait for the setup.
	var unseen []string
	var reading sync.WaitGroup
	defer reading.Wait()
	if tip != "" {
		reading.Go(func() { unseen = w.unseen(ctx) })
	}
	if b.Conflict = cmp.Or(w.unfinished(), b.Conflict); b.Conflict == nil {
		if b.Setup, err = w.provide(ctx, slot.Number); err != nil {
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
	reading.Wait()
	b.Unseen, b.Base, w.record.Made = unseen, w.record.Base, true
	saveErr := w.Store.SaveWorktree(w.record, false) // it is made, whatever else has failed
	return b, cmp.Or(err, saveErr)
}

// begin plans a worktree at the tip of the integration branch.
func (w *worktree) begin(tip, machine string) error {
	name := run.ShortID(w.run.Worker)
	if w.run.Label != "" {
		name = merge.Slug(w.run.Label) + "-" + name
	}
	w.record = store.Worktree{
		Worker: w.run.Worker, Project: w.run.Project, Name: w.run.Name(), Dir: w.run.Worktree, Branch: w.run.Merge.Prefix + "workers/" + name, Base: tip,
		Machine: machine,
	}
	return w.Store.SaveWorktree(w.record, false)
}

func sameProvisions(a, b run.Rules) bool { return a.Setup == b.Setup && slices.Equal(a.Copy, b.Copy) }

// restore brings back a branch or a directory that is missing. Either has all the committed work.
func (w *worktree) restore(ctx context.Context, tip string) (remade bool, _ error) {
	if w.record.Made {
		if err := w.where(ctx, w.setAsideIfUnknown(ctx)); err != nil && !errors.Is(err, node.ErrGone) {
			return false, err
		}
		remade = !w.record.Made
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

// setAsideIfUnknown moves a directory that git no longer knows, as after a new clone. It may have the only copy of the work.
func (w *worktree) setAsideIfUnknown(ctx context.Context) func(Directory, Worker) error {
	return func(dir Directory, who Worker) error {
		if known, err := dir.Exists(ctx, who); err != nil || known {
			return err
		}
		aside, err := dir.SetAside(ctx, who, "-before-"+run.ShortID(w.run.ID))
		if err != nil {
			return err
		} else if aside != "" {
			w.report.Note("the repository no longer knew its worktree, so it got a new one; the old files are in " + aside + ", for you to delete")
		}
		if w.record.Machine != "" { // its disk has lost what may have come home
			return node.ErrGone
		}
		w.record.Made = false
		return w.Store.SaveWorktree(w.record, true)
	}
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
func (w *worktree) make(ctx context.Context) (err error) {
	w.report.Activity("making its worktree")
	m := Making{Commit: cmp.Or(w.record.Loading, w.head)}
	if m.Instructions, err = w.instructions(ctx, m.Commit); err != nil {
		return err
	}
	if w.staged = (Staged{}); w.record.Remote != "" { // what came from the directory before may be of the same commit
		if err := w.repo.DeleteRefs(ctx, map[string]string{merge.SentRefs + w.record.Worker: ""}); err != nil {
			return err
		}
	}
	err = w.where(ctx, func(dir Directory, who Worker) error {
		p, err := dir.Make(ctx, who, m)
		if w.record.Ready, w.record.Provided, w.record.Copied = false, p.Provided, p.Copied; w.record.Machine != "" {
			w.record.Remote = p.Dir
		}
		return err
	})
	if err == nil {
		err = w.markLoaded(ctx)
	}
	if err == nil && w.record.Joining {
		w.unresolved, err = w.findUnresolved(ctx, w.head, nil)
	}
	return err
}

// provide runs `copy` and `setup`. A setup that fails is for the worker to fix if it has work of its own, and otherwise an error.
func (w *worktree) provide(ctx context.Context, slot int) (*run.Fault, error) {
	if w.record.Ready || !provides(w.run) {
		return nil, nil
	}
	var p Provision
	err := w.where(ctx, func(dir Directory, who Worker) (err error) {
		p, err = dir.Provide(ctx, who, slot)
		return err
	})
	if p.Provided != nil { // what a failed setup wrote is not the worker's either
		w.record.Provided, w.record.Copied, w.record.Ready = p.Provided, p.Copied, p.Fault == nil && err == nil
		err = cmp.Or(err, w.Store.SaveWorktree(w.record, false))
	}
	if err != nil || p.Fault == nil {
		return nil, err
	}
	if changes, err := w.pending(ctx); err != nil || len(changes) > 0 {
		return p.Fault, err
	}
	if p.Fault.Machine != "" {
		return nil, p.Fault.Explain("%s; give that machine what it lacks, or fix `setup`, and retry the run")
	}
	return nil, p.Fault.Explain("%s; fix `setup`, and retry the run")
}
