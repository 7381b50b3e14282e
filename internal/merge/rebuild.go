package merge

import (
	"context"
	"slices"

	"troupe/internal/run"
	"troupe/internal/store"
)

// refresh replays the branch on the user's, if that has moved. If that fails the branch stays, and it says why.
func (b *branch) refresh(ctx context.Context) (stale *run.Fault, err error) {
	if b.head == "" || !b.behind() {
		return nil, nil
	}
	q, pair := b.queue(), [2]string{b.head, b.stored.Tip()}
	if known, ok := q.stale.Load(pair); ok {
		return known.(*run.Fault), nil
	}
	if stale, err = b.rebuild(ctx, b.head, ""); stale != nil {
		q.stale.Store(pair, stale)
	}
	return stale, err
}

// rebuild makes the branch again on a commit, without the work of one worker if it names any.
func (b *branch) rebuild(ctx context.Context, onto, without string) (*run.Fault, error) {
	repo, merges := b.Repo, slices.Clone(b.stored.Merges)
	tip := onto
	tree, err := repo.Tree(ctx, onto)
	if err != nil {
		return nil, err
	}
	var notes []string
	for i := range merges {
		m := &merges[i]
		if m.Worker == without {
			m.State = store.Dropped
			continue
		}
		if taken, err := b.tookOnce(ctx, onto, m.Parent, *m); err != nil {
			return nil, err
		} else if taken || m.Undone {
			m.State = store.Landed
			continue
		}
		merged, err := repo.Replay(ctx, m.Parent, m.Commit, tip)
		if err != nil {
			return nil, err
		}
		lost, err := NameLost(ctx, repo, m.Name, m.Commit, merged)
		m.Notes = slices.Concat(m.Notes, lost)
		switch {
		case err != nil:
			return nil, err
		case !merged.Clean && without == "" && b.squashedInto(ctx, onto):
			return nil, b.markLanded(context.WithoutCancel(ctx), len(merges))
		case !merged.Clean:
			return &run.Fault{Code: run.MergeConflict, Paths: merged.Conflicts, Reasons: merged.Reasons, Whose: m.Name}, nil
		case merged.Tree == tree && len(merged.LostChange) > 0:
			m.State, m.DroppedAs = store.Dropped, "a merge driver kept none of it"
			notes = append(notes, lost...)
			continue
		case merged.Tree == tree:
			m.State = store.Landed // the user has made the same change
			continue
		case m.Parent != tip:
			if m.Commit, err = repo.Commit(ctx, merged.Tree, m.Message, tip); err != nil {
				return nil, err
			}
		}
		m.Parent, tip, tree = tip, m.Commit, merged.Tree
	}
	if checked, err := repo.Tree(ctx, b.stored.Tip()); err != nil {
		return nil, err
	} else if tip != onto && tree != checked {
		if fault, err := b.checkRebuilt(ctx, merges, tip, tree, checked); fault != nil || err != nil {
			return fault, err
		}
	}
	for _, m := range merges {
		if m.State != store.Dropped {
			continue
		}
		if err := repo.SetRef(ctx, KeptRef("dropped", m.Name, m.Commit), m.Commit); err != nil {
			return nil, err
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := b.checkNotDiscarded(ctx); err != nil {
		return nil, err
	}
	if err := b.save(merges); err != nil {
		return nil, err
	}
	for _, note := range notes {
		b.Report.Note(note)
	}
	return nil, b.publish(context.WithoutCancel(ctx))
}

// squashedInto reports whether a commit has all that the branch changes. Its merges, one by one, may then no longer apply.
func (b *branch) squashedInto(ctx context.Context, commit string) bool {
	has, _, err := b.Contains(ctx, commit, b.stored.Base(), b.stored.Tip())
	return err == nil && has
}
