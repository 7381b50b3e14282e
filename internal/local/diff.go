package local

import (
	"context"
	"errors"
	"slices"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
)

// DiffBranches is what would land.
func (e *Environment) DiffBranches(ctx context.Context, branches []store.Integration, view git.View) (git.Diff, error) {
	var spans []store.Merge
	for _, b := range branches {
		spans = append(spans, store.Merge{Parent: b.Base(), Commit: b.Tip()})
	}
	return e.diff(ctx, spans, view)
}

func (e *Environment) diff(ctx context.Context, spans []store.Merge, view git.View) (diff git.Diff, _ error) {
	for _, span := range spans {
		repo, err := e.Repo(ctx)
		if err == nil {
			err = repo.AddDiff(ctx, &diff, span.Parent, span.Commit, view)
		}
		if err != nil {
			return diff, err
		}
	}
	return diff, nil
}

// DiffRun is a worker's unlanded work, down to the files that it is writing now. With none, it is its last.
// For changes in the user's own files, restore is a command that brings one back.
func (e *Environment) DiffRun(ctx context.Context, r run.Run, view git.View) (diff git.Diff, restore string, _ error) {
	if r.Merge == nil {
		s, err := e.snapshots(r)
		if err != nil {
			return diff, "", err
		}
		return s.diff(ctx, view)
	}
	merges, err := e.Store.MergesOf(r.Worker)
	if err != nil {
		return diff, "", err
	}
	shown := slices.DeleteFunc(slices.Clone(merges), func(m store.Merge) bool { return m.State != store.Waiting })
	if current, err := e.currentWork(ctx, r); err != nil {
		return diff, "", err
	} else if current.Commit != "" {
		shown = append(shown, current)
	}
	if len(shown) == 0 {
		shown = merges[max(0, len(merges)-1):]
	}
	if shown, err = e.net(ctx, shown); err == nil {
		diff, err = e.diff(ctx, shown, view)
	}
	return diff, "", err
}

// net joins a worker's successive changes into one. Two stay apart if another worker changed the same lines between them.
func (e *Environment) net(ctx context.Context, spans []store.Merge) (joined []store.Merge, _ error) {
	repo, err := e.Repo(ctx)
	if err != nil {
		return nil, err
	}
	for _, span := range spans {
		if last := len(joined) - 1; last >= 0 {
			both, ok, err := join(ctx, repo, joined[last], span)
			if err != nil {
				return nil, err
			} else if ok {
				joined, span = joined[:last], both
			}
		}
		joined = append(joined, span)
	}
	return joined, nil
}

// join leaves out what came between two changes: it undoes the first under the second, or else repeats the second on the first.
func join(ctx context.Context, repo *git.Repo, first, second store.Merge) (both store.Merge, ok bool, _ error) {
	both = store.Merge{Parent: first.Parent, Commit: second.Commit}
	end := &both.Parent
	merged, err := repo.Replay(ctx, first.Commit, first.Parent, second.Parent)
	if err == nil && !merged.Clean {
		end = &both.Commit
		merged, err = repo.Replay(ctx, second.Parent, second.Commit, first.Commit)
	}
	if err != nil || !merged.Clean {
		return both, false, err
	}
	*end, err = repo.Commit(ctx, merged.Tree, "One end of a diff") // a further replay needs a commit
	return both, true, err
}

// currentWork is a worker's unmerged work, committed or not, as if it were a merge. It is zero if there is none.
func (e *Environment) currentWork(ctx context.Context, r run.Run) (store.Merge, error) {
	repo, err := e.Repo(ctx)
	if err != nil {
		return store.Merge{}, err
	}
	record, err := e.Store.Worktree(r.Worker)
	if errors.Is(err, store.ErrNotFound) {
		return store.Merge{}, nil
	} else if err != nil {
		return store.Merge{}, err
	}
	head, changes, err := merge.Unmerged(ctx, repo, record)
	if err == nil && record.Made && record.Loading == "" {
		var tree string
		if tree, err = e.liveFiles(ctx, repo, Worker{r, record, head}); tree != "" {
			head = tree
			changes, err = repo.Changes(ctx, record.Base, head)
		}
	}
	if err != nil || len(changes) == 0 {
		return store.Merge{}, err
	}
	return store.Merge{Parent: record.Base, Commit: head}, nil
}

// liveFiles is the tree of what a worker is writing, or empty where what is committed must do.
func (e *Environment) liveFiles(ctx context.Context, repo *git.Repo, w Worker) (string, error) {
	if w.Record.Machine != "" {
		if !w.Record.Unsent {
			return "", nil
		}
		return sentSince(ctx, repo, w.Record.Worker, w.Head)
	}
	staging, err := e.stagingFor(w.Run, w.Record, nil)
	tree, racing := e.Peek(ctx, w, staging)                                                    // a live worker may delete a file while git reads it
	if now, _ := e.Store.Worktree(w.Record.Worker); err != nil || racing != nil || !now.Made { // or its directory is being removed
		return "", err
	}
	return tree, nil
}
