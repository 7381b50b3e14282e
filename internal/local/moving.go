package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/run"
)

// Wants reports whether a worker's directory on another machine is still in use.
func (m *Machine) Wants(worker, machine string) (bool, error) {
	record, err := m.Store.Worktree(worker)
	return record.Machine == machine && record.Made && !record.Lost, ignoreNotFound(err)
}

// where calls use with the worktree's directory. If that turns out to be on a machine that is gone, the branch takes what came home.
func (w *worktree) where(ctx context.Context, use func(Directory, Worker) error) error {
	if w.record.Lost {
		return node.ErrGone
	}
	dir := w.here
	if w.record.Machine != "" {
		if w.there == nil {
			w.there, w.hangUp = w.Others.Directory(w.Environment, w.record.Machine, w.run.Worker, w.report)
		}
		dir = w.there
	}
	err := use(dir, Worker{w.run, w.record, w.head})
	if errors.Is(err, node.ErrGone) {
		return cmp.Or(w.loseDirectory(context.WithoutCancel(ctx)), err)
	}
	return err
}

// release lets go of the directory on another machine.
func (w *worktree) release() {
	if w.there != nil {
		w.hangUp()
		w.there = nil
	}
}

// loseDirectory goes on without the directory's machine. Whatever that brings later is never merged.
func (w *worktree) loseDirectory(ctx context.Context) error {
	w.release() // nothing more can come home now
	defer w.Others.Tidy(w.record.Machine)
	branch := git.Heads + w.record.Branch
	head, err := w.repo.Resolve(ctx, branch)
	if err != nil {
		return err
	}
	if tree, err := sentSince(ctx, w.repo, w.record.Worker, head); err != nil {
		return err
	} else if tree != "" && w.record.Unsent {
		commit, err := w.repo.Commit(ctx, tree, stepMessage(w.run, "what had come home when "+w.record.Machine+" was lost"), head)
		if err == nil {
			err = w.repo.MoveRef(ctx, branch, head, commit)
		}
		if err != nil {
			return err
		}
		head = commit
	}
	if w.record.Unsent {
		w.report.Note(fmt.Sprintf("%s was lost under it; if that comes back with later edits, they are kept under %s", w.record.Machine, merge.LateRefs))
	}
	if w.record.Loose {
		w.report.Note("some of its files are in no commit, and stay in " + w.record.Remote)
	}
	if w.record.Unsent || w.record.Loose {
		w.record.Loss = fmt.Sprint(w.attempt.Run, "-", w.attempt.Number)
	}
	w.head, w.record.Lost = head, true
	return w.Store.SaveWorktree(w.record, true)
}

// sentSince is the newest tree that a worker's machine has sent home since its branch came to head, if any.
func sentSince(ctx context.Context, repo *git.Repo, worker, head string) (string, error) {
	if parent, err := repo.Resolve(ctx, merge.SentRefs+worker+"^"); err != nil || parent == "" || parent != head {
		return "", err
	}
	return repo.Tree(ctx, merge.SentRefs+worker)
}

// moveTo has the next make take place on another machine, with all the work that the last has.
func (w *worktree) moveTo(ctx context.Context, machine string) error {
	left := w.record.Machine
	if err := w.keepUncommitted(ctx, "-before-"+run.ShortID(w.run.ID), run.MachineName(left)); err != nil {
		return err
	}
	if left == "" {
		w.record.Made = false
		if err := w.Store.SaveWorktree(w.record, true); err != nil {
			return err
		} else if err := w.repo.RemoveWorktree(ctx, w.record.Dir); err != nil {
			return err
		}
	} else {
		w.release()
		defer w.Others.Tidy(left)
	}
	w.record.Machine, w.record.Made, w.record.Lost, w.record.Unsent = machine, false, false, false
	return w.Store.SaveWorktree(w.record, true)
}
