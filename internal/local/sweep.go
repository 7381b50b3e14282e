package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

func (n *runNode) Sweep(ctx context.Context, worker string) {
	// What cannot go stays, for gc to list.
	if worker == "" {
		_, _ = n.sweepAll(ctx, none)
	} else if repo, err := n.Repo(ctx); err == nil {
		n.sweep(ctx, repo, worker, false)
	}
}

// SweepAll is gc, which also removes what was made ahead for the project.
func (e *Environment) SweepAll(ctx context.Context, forced func(worker string) bool) ([]api.Swept, error) {
	e.spares().forget(e.project)
	swept, err := e.sweepAll(ctx, forced)
	if repo := e.opened.Load(); err == nil {
		err = e.trim(ctx, repo)
	}
	return swept, err
}

// sweepAll removes those of the project's worktrees that hold nothing, and says why the others stay.
// It also lists those of projects that have gone, which nothing else would.
// The workers that are forced lose the files that no commit has.
func (e *Environment) sweepAll(ctx context.Context, forced func(worker string) bool) ([]api.Swept, error) {
	repo, err := e.Repo(ctx)
	if err != nil {
		return nil, run.Errorf(run.InvalidRequest, "%s: %v; run this in the project to clean up", e.project, err)
	}
	records, err := e.Store.Worktrees()
	if err != nil {
		return nil, err
	}
	swept := []api.Swept{}
	for _, record := range records {
		s := api.Swept{Name: record.Name, Dir: record.Dir}
		switch {
		case record.Project == repo.Root:
			s.Kept = e.sweep(ctx, repo, record.Worker, forced(record.Worker))
		case exists(record.Project) || !exists(record.Dir):
			continue
		default:
			s.Kept = fmt.Sprintf("its project %s is gone, so this may be the only copy; delete it by hand", record.Project)
		}
		swept = append(swept, s)
	}
	dir := e.checkDir(e.project)
	release, checking := e.locks.try(dir)
	if checking != nil {
		return swept, nil
	}
	defer release()
	if unlanded, err := e.Store.Unlanded(e.project); err != nil || len(unlanded) > 0 {
		return swept, err
	}
	return swept, repo.RemoveWorktree(ctx, dir)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, os.ErrNotExist)
}

// sweep removes a worker's worktree and branch, or says why they stay.
func (m *Machine) sweep(ctx context.Context, repo *git.Repo, worker string, force bool) (kept string) {
	if first, err := m.Store.Run(worker); err == nil {
		if newest, err := m.Store.NewestOfSession(first.Session); err != nil || newest.Unfinished() {
			return "its worker has not finished"
		}
	}
	resume, err := m.locks.take(ctx, cleanupLock(repo.Root))
	if err != nil {
		return err.Error()
	}
	defer resume()
	release, busy := m.locks.try(worker)
	if busy != nil {
		return "its worker is at work"
	}
	defer release()
	record, err := m.Store.Worktree(worker)
	if errors.Is(err, store.ErrNotFound) {
		return ""
	}
	var head string
	if err == nil {
		head, kept, err = m.reasonToKeep(ctx, repo, record, force)
	}
	if err == nil && kept == "" {
		err = m.remove(ctx, repo, record, head)
	}
	if err != nil {
		return err.Error()
	}
	return kept
}

// reasonToKeep says what would be lost with a worktree and its branch.
func (m *Machine) reasonToKeep(ctx context.Context, repo *git.Repo, record store.Worktree, force bool) (head, why string, _ error) {
	merges, err := m.Store.MergesOf(record.Worker)
	if err != nil || slices.ContainsFunc(merges, func(merged store.Merge) bool { return merged.State == store.Waiting }) {
		return "", "its work is merged, and has not landed", err
	}
	return m.unmergedIn(ctx, repo, record, force)
}

// unmergedIn says what a worktree and its branch have that is not merged.
func (m *Machine) unmergedIn(ctx context.Context, repo *git.Repo, record store.Worktree, force bool) (head, why string, _ error) {
	head, changes, err := merge.Unmerged(ctx, repo, record)
	if err != nil || len(changes) > 0 || record.Joining {
		return "", fmt.Sprintf("it has unmerged work on %s; retry it, resume it or drop it", record.Branch), err
	}
	dirs, err := repo.CheckedOutIn(ctx, record.Branch)
	if dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == record.Dir }); err != nil || len(dirs) > 0 {
		return "", "its branch is checked out in " + strings.Join(dirs, ", "), err
	}
	if record.Made && record.Unsent && !record.Lost {
		return "", fmt.Sprintf("its last work is not committed, in %s; retry it or resume it", record.Remote), nil
	} else if record.Machine != "" && record.Made && record.Loose && !force {
		return "", fmt.Sprintf("no commit has some of its files, in %s; move or delete that there, and run `troupe gc --force %s`", record.Remote, run.ShortID(record.Worker)), nil
	}
	if !record.Made || record.Machine != "" || !exists(record.Dir) {
		return head, "", nil
	}
	w, err := repo.Worktree(record.Dir)
	if err != nil {
		return "", "it is no longer a worktree of this project, so this may be the only copy; delete it by hand", nil
	} else if force {
		return head, "", nil
	}
	staged, err := w.Peek(ctx, none)
	if err != nil {
		return "", "", err
	}
	edited, err := w.EditedSubmodules(ctx, isProvided(record))
	if err != nil {
		return "", "", err
	}
	loose, strays := looseFiles(record.Dir, staged)
	maps.DeleteFunc(loose, func(path, _ string) bool { return strays[path] == emptyDir })
	indexed, err := repo.Changes(ctx, cmp.Or(head, record.Base), staged.Tree)
	if files := slices.Concat(git.Paths(indexed), changedSince(record.Provided, loose), edited); len(files) > 0 {
		return "", fmt.Sprintf("no commit has its %s; move that, or delete it with `troupe gc --force %s`", render.List(files), run.ShortID(record.Worker)), err
	}
	return head, "", err
}

func (m *Machine) remove(ctx context.Context, repo *git.Repo, record store.Worktree, head string) error {
	// The user may have merged the work by hand only to try it, and have gone back since.
	last, err := m.Store.LastMerge(record.Worker)
	if head != "" && last.State == store.Landed && !m.isWhereItLanded(ctx, repo, last) {
		if refs, _ := repo.RefsReaching(ctx, last.Commit); !slices.ContainsFunc(refs, merge.IsLasting) {
			err = repo.SetRef(ctx, merge.KeptRef("unlanded", record.Name, head), head)
		}
	}
	if err != nil {
		return err
	}
	// Should this stop halfway, what is left must not be taken for a worker's deletions.
	record.Made = false
	if err := m.Store.SaveWorktree(record, true); err != nil {
		return err
	}
	if err := repo.RemoveWorktree(ctx, record.Dir); err != nil {
		return err
	}
	if err := repo.DeleteRefs(ctx, map[string]string{git.Heads + record.Branch: head, merge.BaseRefs + record.Worker: "", merge.SentRefs + record.Worker: ""}); err != nil {
		return err
	}
	if record.Machine != "" {
		defer m.Others.Tidy(record.Machine)
	}
	return m.Store.DeleteWorktree(record.Worker)
}

// isWhereItLanded saves asking that of every ref, and there are some for each worker.
func (m *Machine) isWhereItLanded(ctx context.Context, repo *git.Repo, landed store.Merge) bool {
	b, err := m.Store.IntegrationNames(landed.Integration)
	return err == nil && merge.IsLasting(git.Heads+b.Onto) && repo.Descends(ctx, git.Heads+b.Onto, landed.Commit)
}
