package merge

import (
	"context"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// CatchUp merges the integration branch into the worktree, whose work must all be committed.
func (j *Job) CatchUp(ctx context.Context) (Briefing, error) {
	repo, b := j.site.Repo, Briefing{Base: j.record.Base, Before: j.head}
	tip, err := j.tip(ctx)
	if err != nil || tip == j.record.Base {
		return b, err
	}
	merged, err := repo.Replay(ctx, j.record.Base, j.head, tip)
	if err != nil {
		return b, err
	}
	record, message, parents := j.record, "Bring in the integration branch", []string{j.head, tip}
	if !merged.Clean {
		message, parents = "Begin a repair, with conflicts", parents[:1]
		b.Conflict = &Fault{Code: run.MergeConflict, Paths: merged.Conflicts, Reasons: merged.Reasons}
		record.Joining, record.Conflicts = true, map[string]string{}
		for _, path := range merged.Conflicts {
			if record.Conflicts[path], err = repo.Resolve(ctx, merged.Tree+":"+path); err != nil {
				return b, err
			}
		}
		// Until the repair is committed as a merge, nothing else need reach the tip.
		if err := repo.SetRef(ctx, baseRef(record), tip); err != nil {
			return b, err
		}
	}
	old, err := repo.Tree(ctx, j.head)
	if err != nil {
		return b, err
	}
	if record.Loading, err = repo.Commit(ctx, merged.Tree, message, parents...); err != nil {
		return b, err
	}
	b.Moved, b.Base = old != merged.Tree, tip
	record.Base, record.Ready = tip, record.Ready && !b.Moved
	w, err := repo.Worktree(j.Dir())
	if err != nil {
		return b, err
	}
	if err := j.yard.store.SaveWorktree(record, true); err != nil {
		return b, err
	}
	j.record = record
	return b, j.finishLoading(ctx, w)
}

func baseRef(record store.Worktree) string { return "refs/troupe/base/" + record.Worker }

func (j *Job) finishLoading(ctx context.Context, w *git.Worktree) error {
	commit := j.record.Loading
	if commit == "" {
		return nil
	}
	if err := j.load(ctx, w, commit); err != nil {
		return err
	}
	if err := j.site.Repo.SetRef(ctx, git.Heads+j.record.Branch, commit); err != nil {
		return err
	}
	j.head, j.record.Loading = commit, ""
	return j.yard.store.SaveWorktree(j.record, true)
}
