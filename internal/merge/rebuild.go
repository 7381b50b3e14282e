package merge

import (
	"context"
	"slices"

	"troupe/internal/run"
	"troupe/internal/store"
)

// refresh replays the line on the user's branch, if that has moved. If that fails the line stays, and it says why.
func (w *lineWork) refresh(ctx context.Context) (stale *Fault, err error) {
	if w.head == "" || !w.behind() {
		return nil, nil
	}
	q, pair := w.yard.queue(w.site.Repo), [2]string{w.head, w.line.Tip()}
	if q.stale[pair] == nil {
		if stale, err = w.rebuild(ctx, w.head, ""); stale != nil {
			q.stale[pair] = stale
		}
	}
	return q.stale[pair], err
}

// rebuild makes the line again on a commit, without the work of one worker if it names any.
func (w *lineWork) rebuild(ctx context.Context, onto, without string) (*Fault, error) {
	repo, merges := w.site.Repo, slices.Clone(w.line.Merges)
	tip := onto
	tree, err := repo.Tree(ctx, onto)
	if err != nil {
		return nil, err
	}
	for i := range merges {
		m := &merges[i]
		if m.Worker == without {
			m.Fate = store.Dropped
			continue
		}
		merged, err := repo.Replay(ctx, m.Parent, m.Commit, tip)
		switch {
		case err != nil:
			return nil, err
		case !merged.Clean && without == "" && w.squashedInto(ctx, onto):
			return nil, w.markLanded(context.WithoutCancel(ctx), len(merges))
		case !merged.Clean:
			return &Fault{Code: run.MergeConflict, Paths: merged.Conflicts, Reasons: merged.Reasons, Whose: m.Name}, nil
		case merged.Tree == tree:
			m.Fate = store.Landed // the user has made the same change
			continue
		case m.Parent != tip:
			if m.Commit, err = repo.Commit(ctx, merged.Tree, m.Message, tip); err != nil {
				return nil, err
			}
		}
		m.Parent, tip, tree = tip, m.Commit, merged.Tree
	}
	if checked, err := repo.Tree(ctx, w.line.Tip()); err != nil {
		return nil, err
	} else if tip != onto && tree != checked {
		if fault, err := w.verify(ctx, tip, w.site.checksFor(merges)); fault != nil || err != nil {
			return fault, err
		}
	}
	for _, m := range merges {
		if m.Fate != store.Dropped {
			continue
		}
		if err := repo.SetRef(ctx, keptRef("dropped", m.Name, m.Commit), m.Commit); err != nil {
			return nil, err
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := w.save(merges); err != nil {
		return nil, err
	}
	return nil, w.publish(context.WithoutCancel(ctx))
}

// squashedInto reports whether a commit has all that the line changes. Its merges, one by one, may then no longer apply.
func (w *lineWork) squashedInto(ctx context.Context, commit string) bool {
	has, _, err := w.site.contains(ctx, commit, w.line.Base(), w.line.Tip())
	return err == nil && has
}
