package local

import (
	"context"
	"errors"
	"slices"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/run"
)

func (w *worktree) CatchUp(ctx context.Context, tip string) (node.Briefing, error) {
	if err := w.reload(); err != nil {
		return node.Briefing{}, err
	}
	return w.catchUp(ctx, tip)
}

func (w *worktree) catchUp(ctx context.Context, tip string) (node.Briefing, error) {
	repo, b := w.repo, node.Briefing{Base: w.record.Base, Before: w.head}
	if tip == w.record.Base {
		return b, nil
	}
	merged, err := repo.Replay(ctx, w.record.Base, w.head, tip)
	if err != nil {
		return b, err
	}
	lost, err := merge.NameLost(ctx, repo, w.run.Name(), w.head, merged)
	if err != nil {
		return b, err
	}
	for _, note := range lost {
		w.report.Note(note)
	}
	record, message, parents := w.record, "Bring in the integration branch", []string{w.head, tip}
	if !merged.Clean {
		message, parents = "Begin a repair, with conflicts", parents[:1]
		b.Conflict = &run.Fault{Code: run.MergeConflict, Paths: merged.Conflicts, Reasons: merged.Reasons}
		record.Joining, record.Conflicts = true, map[string]string{}
		for _, path := range merged.Conflicts {
			if record.Conflicts[path], err = repo.Resolve(ctx, merged.Tree+":"+path); err != nil {
				return b, err
			}
		}
		// Until the repair is committed as a merge, nothing else need reach the tip.
		if err := repo.SetRef(ctx, merge.BaseRefs+record.Worker, tip); err != nil {
			return b, err
		}
	}
	old, err := repo.Tree(ctx, w.head)
	if err != nil {
		return b, err
	}
	if record.Loading, err = repo.Commit(ctx, merged.Tree, message, parents...); err != nil {
		return b, err
	}
	b.Moved, b.Base = old != merged.Tree, tip
	record.Base, record.Ready = tip, record.Ready && !b.Moved
	if record.Machine == "" {
		if _, err := repo.Worktree(w.run.Worktree); err != nil {
			return b, err
		}
	}
	if err := w.Store.SaveWorktree(record, true); err != nil {
		return b, err
	}
	w.record = record
	return b, w.finishLoading(ctx)
}

func (w *worktree) finishLoading(ctx context.Context) error {
	if w.record.Loading == "" {
		return nil
	}
	l := Loading{Commit: w.record.Loading, Loose: slices.Clone(w.staged.Ignored)}
	for path, why := range w.staged.LeftOut {
		if why != emptyDir && why != dependency {
			l.Loose = append(l.Loose, path)
		}
	}
	// The directory that takes a lost one's place is made from the branch.
	if err := w.where(ctx, func(dir Directory, who Worker) error { return dir.Load(ctx, who, l) }); err != nil && !errors.Is(err, node.ErrGone) {
		return err
	}
	return w.markLoaded(ctx)
}

func (w *worktree) markLoaded(ctx context.Context) error {
	commit := w.record.Loading
	if commit == "" {
		return nil
	}
	if err := w.repo.SetRef(ctx, git.Heads+w.record.Branch, commit); err != nil {
		return err
	}
	w.head, w.record.Loading = commit, ""
	return w.Store.SaveWorktree(w.record, true)
}
