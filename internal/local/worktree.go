package local

import (
	"context"
	"path/filepath"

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

	// What the last commit found.
	head, message          string
	unresolved, submodules []string
	leftovers              []string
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
	place.Worktree = &worker.Worktree{Root: root, Checkout: repo.Root, GitDir: repo.Common}
	return place
}

func (w *worktree) Open(ctx context.Context, spec node.SessionSpec) (node.Session, error) {
	place := w.inWorktree(w.repo, w.run.Worktree, w.run.Dir)
	place.Worktree.Checks = w.run.Checks()
	return w.open(ctx, w.attempt, place, spec, nil)
}

func (w *worktree) Work(ctx context.Context) (work run.Work, changed []string, _ error) {
	if len(w.leftovers) > 0 {
		work.Ignored, work.Worktree = run.FilesOf(w.leftovers), w.run.Worktree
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
	if err == nil {
		work.Changed = run.FilesOf(changed)
	}
	return work, changed, err
}

// pending is the committed work that is not merged.
func (w *worktree) pending(ctx context.Context) ([]git.Change, error) {
	if w.head == "" || w.head == w.record.Base {
		return nil, nil
	}
	return w.repo.Changes(ctx, w.record.Base, w.head)
}
