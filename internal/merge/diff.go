package merge

import (
	"context"
	"errors"
	"slices"

	"troupe/internal/git"
	"troupe/internal/store"
)

// DiffLines is what would land.
func DiffLines(ctx context.Context, repo *git.Repo, lines []store.Line, view git.View) (git.Diff, error) {
	var diff git.Diff
	for _, line := range lines {
		if err := repo.AddDiff(ctx, &diff, line.Base(), line.Tip(), view); err != nil {
			return diff, err
		}
	}
	return diff, nil
}

// DiffWorker is a worker's unlanded work, down to the files that it is writing now. With none, it is its last.
func (y *Yard) DiffWorker(ctx context.Context, repo *git.Repo, worker string, view git.View) (git.Diff, error) {
	var diff git.Diff
	merges, err := y.store.MergesOf(worker)
	if err != nil {
		return diff, err
	}
	shown := slices.DeleteFunc(slices.Clone(merges), func(m store.Merge) bool { return m.Fate != store.Waiting })
	if current, err := y.currentWork(ctx, repo, worker); err != nil {
		return diff, err
	} else if current.Commit != "" {
		shown = append(shown, current)
	}
	if len(shown) == 0 {
		shown = merges[max(0, len(merges)-1):]
	}
	for _, m := range shown {
		if err := repo.AddDiff(ctx, &diff, m.Parent, m.Commit, view); err != nil {
			return diff, err
		}
	}
	return diff, nil
}

// currentWork is a worker's unmerged work, committed or not, as if it were a merge. It is zero if there is none.
func (y *Yard) currentWork(ctx context.Context, repo *git.Repo, worker string) (store.Merge, error) {
	record, err := y.store.Worktree(worker)
	if errors.Is(err, store.ErrNotFound) {
		return store.Merge{}, nil
	} else if err != nil {
		return store.Merge{}, err
	}
	head, changes, err := unmerged(ctx, repo, record)
	if w, gone := repo.Worktree(record.Dir); err == nil && gone == nil && record.Made && record.Loading == "" {
		// A live worker may take a file away under git's hands. What is committed will do then.
		if staged, racing := w.Peek(ctx, isWork(record)); racing == nil {
			head = staged.Tree
			changes, err = repo.Changes(ctx, record.Base, head)
		}
	}
	if err != nil || len(changes) == 0 {
		return store.Merge{}, err
	}
	return store.Merge{Parent: record.Base, Commit: head}, nil
}
