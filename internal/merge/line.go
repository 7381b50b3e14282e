package merge

import (
	"cmp"
	"context"
	"slices"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// lineWork is an integration branch in the hands of whoever has the queue's turn.
type lineWork struct {
	yard *Yard
	site Site
	line store.Line
	// head is the commit of the user's branch, and empty if that has been deleted.
	head string
}

// workOn first mends what a crash or the user has done: the ref follows the store, and what the user's branch
// already has counts as landed.
func (y *Yard) workOn(ctx context.Context, site Site, plan Plan) (*lineWork, error) {
	line, err := y.line(site.Repo.Root, plan)
	if err != nil {
		return nil, err
	}
	w := &lineWork{yard: y, site: site, line: line}
	if w.head, err = site.Repo.Resolve(ctx, git.Heads+line.Onto); err != nil {
		return nil, err
	}
	if w.tip() == "" {
		return nil, run.Errorf(run.SetupFailed, "the branch %s, which the work started from, is gone; restore it", line.Onto)
	}
	if err := w.publish(ctx); err != nil || w.head == "" || !w.behind() {
		return w, err
	}
	for i, m := range slices.Backward(line.Merges) {
		if landed, err := site.Repo.Reaches(ctx, w.head, m.Commit); err != nil {
			return nil, err
		} else if landed {
			return w, w.markLanded(ctx, i+1)
		}
	}
	if squashed, _, err := w.site.contains(ctx, w.head, line.Base(), line.Tip()); err != nil || !squashed {
		return w, err
	}
	return w, w.markLanded(ctx, len(line.Merges))
}

// contains tells whether a commit has a change. It is not sure if the same lines have since been changed again.
func (s Site) contains(ctx context.Context, commit, from, to string) (has, sure bool, _ error) {
	tree, treeErr := s.Repo.Tree(ctx, commit)
	merged, err := s.Repo.Replay(ctx, from, to, commit)
	return merged.Clean && merged.Tree == tree, merged.Clean, cmp.Or(treeErr, err)
}

func (w *lineWork) tip() string { return cmp.Or(w.line.Tip(), w.head) }

// behind reports whether the user's branch is no longer where the line stands on it.
func (w *lineWork) behind() bool { return len(w.line.Merges) > 0 && w.line.Base() != w.head }

func (w *lineWork) markLanded(ctx context.Context, count int) error {
	merges := slices.Clone(w.line.Merges)
	for i := range count {
		merges[i].Fate = store.Landed
	}
	if err := w.save(merges); err != nil {
		return err
	}
	return w.publish(ctx)
}

// save is the moment at which a change to the line has happened. publish must follow.
func (w *lineWork) save(merges []store.Merge, worktrees ...store.Worktree) error {
	line := w.line
	line.Was, line.Merges = w.line.Tip(), merges
	err := w.yard.store.SaveLine(line, worktrees...)
	if err == nil {
		w.line, err = w.yard.store.Line(line.ID)
	}
	return err
}

// publish makes the ref follow the store. A branch that the user has checked out or moved is theirs from
// then on, and the line goes on under another name.
func (w *lineWork) publish(ctx context.Context) error {
	for tip := w.line.Tip(); ; {
		at, checkedOut, err := w.site.Repo.Inspect(ctx, w.line.Branch)
		switch {
		case err != nil || at == tip:
			return err
		case checkedOut == "" && (at == "" || at == w.line.Was):
			return w.site.Repo.MoveRef(ctx, git.Heads+w.line.Branch, at, tip)
		}
		w.line.Branch = w.line.Branch[:len(w.line.Branch)-suffix] + run.Digest(w.line.Branch)[:suffix]
		if err := w.yard.store.SaveLine(w.line); err != nil {
			return err
		}
	}
}
