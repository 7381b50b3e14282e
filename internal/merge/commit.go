package merge

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Commit puts the worktree's files on the worker's branch. The summary is the run's result, or how it ended.
func (j *Job) Commit(ctx context.Context, summary string, confirmed func(path string) bool) error {
	if !j.record.Made {
		return nil
	}
	j.head = ""
	err := j.commit(ctx, summary, confirmed)
	switch {
	case errors.Is(err, git.ErrNoWorktree):
		return run.Errorf(run.SetupFailed, "%v; what was committed before is on %s, and a resume goes on from there", err, j.record.Branch)
	case err != nil && ctx.Err() == nil:
		return run.Errorf(run.SetupFailed,
			"the work could not be committed (%v); it is kept in %s, so mend that and resume the run", err, j.Dir())
	}
	return err
}

func (j *Job) commit(ctx context.Context, summary string, confirmed func(path string) bool) error {
	repo := j.site.Repo
	if !exists(repo.Root) {
		return fmt.Errorf("the project %s is gone", repo.Root)
	}
	w, err := repo.Worktree(j.Dir())
	if err != nil {
		return err
	}
	if err := j.finishLoading(ctx, w); err != nil {
		return err
	}
	head, err := repo.Resolve(ctx, git.Heads+j.record.Branch)
	if err != nil {
		return err
	} else if head == "" {
		return fmt.Errorf("its branch %s was deleted", j.record.Branch)
	}
	staged, err := w.Stage(ctx, isWork(j.record))
	if err != nil {
		return err
	}
	j.leftovers = changedSince(j.record.Provided, looseFiles(j.Dir(), staged))
	if j.submodules, err = w.EditedSubmodules(ctx, isProvided(j.record)); err != nil {
		return err
	}
	if j.flawed, err = j.unresolved(ctx, staged.Tree, confirmed); err != nil {
		return err
	}
	tree, err := repo.Tree(ctx, head)
	if err != nil {
		return err
	}
	j.message = commitMessage(j.run, summary)
	joined := j.record.Joining && len(j.flawed) == 0
	if tree != staged.Tree || joined {
		parents := []string{head}
		if joined {
			parents = append(parents, j.record.Base)
		}
		commit, err := repo.Commit(ctx, staged.Tree, j.message, parents...)
		if err != nil {
			return err
		}
		if err := repo.MoveRef(ctx, git.Heads+j.record.Branch, head, commit); err != nil {
			return err
		}
		head = commit
	}
	if joined {
		j.record.Joining, j.record.Conflicts = false, nil
	}
	j.head = head
	return j.yard.store.SaveWorktree(j.record, false)
}

func isProvided(record store.Worktree) func(path string) bool {
	return func(path string) bool {
		provided, ok := record.Provided[path]
		return ok && provided == stamp(filepath.Join(record.Dir, path))
	}
}

// isWork tells a worker's files from those that troupe provided.
func isWork(record store.Worktree) func(path string) bool {
	provided := isProvided(record)
	return func(path string) bool { return !provided(path) && !slices.Contains(record.Copied, path) }
}

func commitMessage(r run.Run, summary string) string {
	summary = strings.TrimSpace(run.Printable(run.Cut(summary, 4000)))
	first, _, _ := strings.Cut(summary, "\n")
	subject := run.Excerpt(r.Name()+": "+strings.TrimLeft(first, "#* "), 72)
	if subject != r.Name()+": "+summary {
		subject += "\n\n" + summary
	}
	return subject + "\n\nTroupe-Run: " + r.ID
}

// pending is the committed work that is not merged.
func (j *Job) pending(ctx context.Context) ([]git.Change, error) {
	if j.head == "" || j.head == j.record.Base {
		return nil, nil
	}
	return j.site.Repo.Changes(ctx, j.record.Base, j.head)
}

func (j *Job) unfinished() *Fault {
	return &Fault{Code: run.MergeConflict, Paths: j.flawed, Unfinished: true}
}
