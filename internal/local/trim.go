package local

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// maxIdleWorktrees is how many of a project's completed workers keep their worktrees whole, for a quick follow-up.
const maxIdleWorktrees = 4

// cleanupLock keeps a sweep from finding busy a worktree that is only being trimmed.
func cleanupLock(project string) string { return "cleanup " + project }

// trimSoon trims once the run that is letting go of its worktree has had time to end. A trim reads every worktree's record,
// so those that are asked for while one is under way share the next.
func (e *Environment) trimSoon(repo *git.Repo) {
	stored, _ := e.trimsAsked.LoadOrStore(repo.Root, new(atomic.Int64))
	s, asked := e.spares(), stored.(*atomic.Int64)
	if asked.Add(1) > 1 {
		return
	}
	s.jobs.Go(func() {
		for served := asked.Load(); served > 0; served = asked.Add(-served) {
			select {
			case <-s.ctx.Done():
				return
			case <-time.After(quietTime):
			}
			if err := e.trim(s.ctx, repo); err != nil && s.ctx.Err() == nil {
				slog.Warn("trim the worktrees", "project", repo.Root, "error", err)
			}
		}
	})
}

// trim frees the disk that completed workers hold until their work lands, but for the latest few. Their branches stay.
func (m *Machine) trim(ctx context.Context, repo *git.Repo) error {
	release, err := m.locks.take(ctx, cleanupLock(repo.Root))
	if err != nil {
		return err
	}
	defer release()
	records, err := m.Store.Worktrees()
	records = slices.DeleteFunc(records, func(r store.Worktree) bool { return r.Project != repo.Root || !r.Made || r.Trimmed })
	if err != nil || len(records) <= maxIdleWorktrees {
		return err
	}
	var idle []run.Run
	for _, record := range records {
		if last, ok := m.completed(record.Worker); ok {
			idle = append(idle, last)
		}
	}
	slices.SortStableFunc(idle, func(a, b run.Run) int { return a.Ended.Compare(b.Ended) })
	for _, r := range idle[:max(0, len(idle)-maxIdleWorktrees)] {
		if err := m.trimWorktree(ctx, repo, r.Worker); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			slog.Warn("trim a worktree", "worker", r.Worker, "error", err)
		}
	}
	return nil
}

// completed gives a worker's last run, if that has completed.
func (m *Machine) completed(worker string) (run.Run, bool) {
	r, err := m.Store.Run(worker)
	if err == nil {
		r, err = m.Store.NewestOfSession(r.Session)
	}
	return r, err == nil && r.State == run.Completed && r.Worker == worker
}

// trimWorktree removes a worker's directory, or only its dependencies if it has files that no commit has.
func (m *Machine) trimWorktree(ctx context.Context, repo *git.Repo, worker string) error {
	release, busy := m.locks.try(worker)
	if busy != nil {
		return nil
	}
	defer release()
	record, err := m.Store.Worktree(worker)
	if _, ok := m.completed(worker); err != nil || !ok || !record.Made || record.Loading != "" {
		return nil
	}
	if last, err := m.Store.LastMerge(worker); err != nil || last.Commit == "" {
		return err // what it built may be all that it was asked for
	}
	if record.Machine != "" {
		return m.trimElsewhere(ctx, repo, record)
	}
	tree, err := repo.Worktree(record.Dir)
	if err != nil {
		return nil // it is for gc to say why
	}
	head, kept, err := m.unmergedIn(ctx, repo, record, false)
	if err != nil {
		return err
	}
	// Should this stop halfway, what is left must not be taken for the worker's files.
	record.Trimmed, record.Ready, record.Made = true, false, kept != "" || head == ""
	if err := m.Store.SaveWorktree(record, true); err != nil {
		return err
	} else if !record.Made {
		return repo.RemoveWorktree(ctx, record.Dir)
	}
	staged, err := tree.Peek(ctx, none)
	for _, path := range staged.Ignored {
		dir := filepath.Join(record.Dir, path)
		if err == nil && strings.HasSuffix(path, "/") && slices.Contains([]string{"node_modules", ".venv", "target"}, filepath.Base(dir)) &&
			!isFixture(path) && needsNoSnapshot(dir) {
			err = m.spares().discard(dir)
		}
	}
	return err
}

// trimElsewhere lets another machine remove a directory whose files the branch has.
func (m *Machine) trimElsewhere(ctx context.Context, repo *git.Repo, record store.Worktree) error {
	if head, kept, err := m.unmergedIn(ctx, repo, record, false); err != nil || kept != "" || head == "" {
		return err
	}
	defer m.Others.Tidy(record.Machine)
	record.Trimmed, record.Ready, record.Made = true, false, false
	return m.Store.SaveWorktree(record, true)
}
