package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

func (w *worktree) Commit(ctx context.Context, summary string, confirmed []string) (c node.Commit, _ error) {
	if !w.record.Made {
		return c, nil
	}
	if err := w.reload(); err != nil {
		return c, err
	}
	if err := w.commitOrExplain(ctx, summary, confirmed); err != nil {
		return c, err
	}
	c = node.Commit{Base: w.record.Base, Head: w.head, Branch: w.record.Branch, Partial: w.record.Unsent}
	changes, err := w.pending(ctx)
	if err != nil {
		return c, err
	}
	if w.change, err = w.describe(ctx, summary, git.Paths(changes)); err != nil {
		return c, err
	}
	if choices := w.change.Choices(); len(choices) > 0 && (len(changes) > 0 || choices[0] != w.change.Earlier) {
		c.Message, c.Alone = choices[0], w.change.Alone()
	}
	for _, change := range changes {
		if change.Submodule {
			w.staged.Submodules = append(w.staged.Submodules, change.Path)
		}
	}
	if len(w.staged.Submodules) > 0 {
		c.Refusal = run.Errorf(run.MergeConflict, "the worker changed the submodule %s, which troupe cannot merge; that is kept in %s, "+
			"so commit it there yourself, or resume the run to have it undone", render.List(w.staged.Submodules), w.shownDir())
	}
	c.Conflict = w.unfinished()
	return c, nil
}

// commitOrExplain puts the files on the worker's branch. The summary is the run's result, or how it ended.
func (w *worktree) commitOrExplain(ctx context.Context, summary string, confirmed []string) error {
	w.head = ""
	err := w.commit(ctx, summary, confirmed)
	switch {
	case errors.Is(err, node.ErrLost):
	case errors.Is(err, git.ErrNoWorktree):
		return run.Errorf(run.SetupFailed, "%v; what was committed before is on %s, and a retry or a resume goes on from there", err, w.record.Branch)
	case err != nil && ctx.Err() == nil:
		return run.Errorf(run.SetupFailed,
			"the work could not be committed (%v); it is kept in %s, so fix that and retry the run", err, w.shownDir())
	}
	return err
}

func (w *worktree) commit(ctx context.Context, summary string, confirmed []string) error {
	repo := w.repo
	if !exists(repo.Root) {
		return fmt.Errorf("the project %s is gone", repo.Root)
	}
	if err := w.finishLoading(ctx); err != nil {
		return err
	}
	head, err := w.stage(ctx, confirmed)
	if err != nil {
		return err
	}
	staged := w.staged
	if w.unresolved, err = w.findUnresolved(ctx, staged.Tree, confirmed); err != nil {
		return err
	}
	committed, err := repo.Tree(ctx, head)
	if err != nil {
		return err
	}
	joined := w.record.Joining && len(w.unresolved) == 0
	if committed != staged.Tree || joined {
		parents := []string{head}
		if joined {
			parents = append(parents, w.record.Base)
		}
		commit, err := repo.Commit(ctx, staged.Tree, stepMessage(w.run, summary), parents...)
		if err != nil {
			return err
		}
		if err := repo.MoveRef(ctx, git.Heads+w.record.Branch, head, commit); err != nil {
			return err
		}
		head = commit
	}
	if joined {
		w.record.Joining, w.record.Conflicts = false, nil
	}
	if w.head = head; w.record.Machine != "" && !w.record.Lost {
		w.record.Unsent, w.record.Loose = false, len(staged.Loose()) > 0
	}
	return w.Store.SaveWorktree(w.record, false)
}

// stage reads the directory into w.staged, and returns the branch's head. Of a lost directory, that has all there is.
func (w *worktree) stage(ctx context.Context, confirmed []string) (head string, err error) {
	if head, err = w.repo.Resolve(ctx, git.Heads+w.record.Branch); err != nil {
		return "", err
	} else if head == "" {
		return "", fmt.Errorf("its branch %s was deleted", w.record.Branch)
	}
	s, err := w.stagingFor(w.run, w.record, confirmed)
	if err != nil {
		return "", err
	}
	err = w.where(ctx, func(dir Directory, who Worker) error {
		who.Head = head
		staged, err := dir.Stage(ctx, who, s)
		if err == nil {
			w.staged = staged
		}
		return err
	})
	if errors.Is(err, node.ErrGone) {
		if head, err = w.repo.Resolve(ctx, git.Heads+w.record.Branch); err == nil {
			w.staged = Staged{}
			w.staged.Tree, err = w.repo.Tree(ctx, head)
		}
	}
	return head, err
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

// stepMessage is for the worker's own branch, which has a commit for each turn.
func stepMessage(r run.Run, summary string) string {
	summary = strings.TrimSpace(render.Printable(render.Cut(summary, 4000)))
	first, _, _ := strings.Cut(summary, "\n")
	subject := render.Excerpt(r.Name()+": "+strings.TrimLeft(first, "#* "), 72)
	if subject != r.Name()+": "+summary {
		subject += "\n\n" + summary
	}
	return subject + "\n\nTroupe-Run: " + r.ID
}

// unfinished is the conflict that the last commit still has, if any.
func (w *worktree) unfinished() *run.Fault {
	if len(w.unresolved) == 0 {
		return nil
	}
	return &run.Fault{Code: run.MergeConflict, Paths: w.unresolved, Unfinished: true}
}
