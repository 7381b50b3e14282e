package local

import (
	"cmp"
	"context"
	"path/filepath"

	"troupe/internal/commitmsg"
	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// worktree is the workspace of a run that has one. The directory need not exist yet.
type worktree struct {
	*runNode
	attempt run.Attempt
	repo    *git.Repo
	report  node.Reporter
	record  store.Worktree

	// here is the directory on this machine. there is the one on another, from its first use until hangUp.
	here, there Directory
	hangUp      func()

	// What the last commit found.
	head       string
	staged     Staged
	change     commitmsg.Change
	unresolved []string
}

func (m *Machine) worktreeDir(project, name string) string {
	return m.Home.Join("worktrees", merge.Slug(filepath.Base(project))+"-"+name)
}

// reload reads the record again, since a merge moves its base.
func (w *worktree) reload() (err error) {
	w.record, err = w.Store.Worktree(w.run.Worker)
	return err
}

// inWorktree is the sandbox's view of a directory in a worktree.
func (e *Environment) inWorktree(repo *git.Repo, root, dir string) worker.Place {
	place := e.place(dir)
	place.Worktree = &worker.Worktree{Root: root, Checkout: cmp.Or(e.guest.Checkout, repo.Root), GitDir: repo.Common}
	return place
}

// shownDir is the directory as a user reads it.
func (w *worktree) shownDir() string {
	if w.record.Machine != "" {
		return w.record.Remote
	}
	return w.run.Worktree
}

func (w *worktree) Open(ctx context.Context, spec node.SessionSpec) (session node.Session, err error) {
	o := Opening{SessionSpec: spec}
	if !w.run.Merge.Uncommitted() {
		o.Commit = commitmsg.Instruction(w.style(ctx))
	}
	if w.record.Machine != "" && !w.record.Lost && spec.Aside == "" { // nothing that a reviewer writes is work
		if err := w.reload(); err != nil {
			return nil, err
		}
		if o.Staging, err = w.stagingFor(w.run, w.record, nil); err != nil {
			return nil, err
		}
		w.record.Unsent = true
		if err := w.Store.SaveWorktree(w.record, false); err != nil {
			return nil, err
		}
	}
	err = w.where(ctx, func(dir Directory, who Worker) error {
		session, err = dir.Open(ctx, who, o)
		return err
	})
	return session, err
}

func (w *worktree) Work(ctx context.Context) (work run.Work, changed []string, _ error) {
	if len(w.staged.Ignored) > 0 {
		work.Ignored = run.FilesOf(w.staged.Ignored)
	}
	if work.LeftOut = byReason(w.staged.LeftOut); len(w.staged.Ignored)+len(w.staged.LeftOut) > 0 {
		work.Worktree = w.shownDir()
	}
	if w.head == "" || !w.record.Made {
		return work, nil, nil
	}
	if err := w.reload(); err != nil {
		return work, nil, err
	}
	changes, err := w.pending(ctx)
	if changed = git.Paths(changes); len(changed) > 0 {
		work.Kept = w.record.Branch
	}
	if err != nil {
		return work, changed, err
	}
	merged, err := w.merged(ctx)
	work.Changed = run.FilesOf(changed)
	work.SetDeleted(git.Deletions(append(merged, changes...)))
	return work, changed, err
}

// merged is this run's work that is merged, oldest first.
func (w *worktree) merged(ctx context.Context) (all []git.Change, _ error) {
	merges, err := w.Store.MergesOf(w.run.Worker)
	for _, m := range merges {
		if m.Run != w.run.ID {
			continue
		}
		changes, err := w.repo.Changes(ctx, m.Parent, m.Commit)
		if err != nil {
			return nil, err
		}
		all = append(all, changes...)
	}
	return all, err
}

// pending is the committed work that is not merged.
func (w *worktree) pending(ctx context.Context) ([]git.Change, error) {
	if w.head == "" || w.head == w.record.Base {
		return nil, nil
	}
	return w.repo.Changes(ctx, w.record.Base, w.head)
}
