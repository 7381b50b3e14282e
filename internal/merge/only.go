package merge

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"troupe/internal/git"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// To land part of a branch, its merges are put first, which leaves the tip's tree as it was checked. They then land as any first merges do.

// neededBy are a worker and those that it has waited for, directly or not.
func (m Merger) neededBy(worker string) ([]string, error) {
	workers := []string{worker}
	for i := 0; i < len(workers); i++ {
		r, err := m.Store.Run(workers[i])
		for err == nil {
			for _, id := range r.After {
				if dependency, err := m.Store.Run(id); err == nil && !slices.Contains(workers, dependency.Worker) {
					workers = append(workers, dependency.Worker)
				} else if err != nil && !errors.Is(err, store.ErrNotFound) {
					return nil, err
				}
			}
			r, err = m.Store.Run(r.Next)
		}
		if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return workers, nil
}

// split parts the merges that a landing asks for from those that it leaves.
func (b *branch) split(l run.Landing) (chosen, left []store.Merge, _ error) {
	if l.Only == "" {
		return b.stored.Merges, nil, nil
	} else if !b.has(l.Only) {
		return nil, b.stored.Merges, nil
	}
	workers, err := b.neededBy(l.Only)
	for _, m := range b.stored.Merges {
		if slices.Contains(workers, m.Worker) {
			chosen = append(chosen, m)
		} else {
			left = append(left, m)
		}
	}
	return chosen, left, err
}

// with is the branch as if it had only these merges. It must not be saved.
func (b *branch) with(merges []store.Merge) *branch {
	part := *b
	part.stored.Merges = merges
	return &part
}

// landPart lands the chosen merges, once they have passed their checks without the others.
func (b *branch) landPart(ctx context.Context, l run.Landing, chosen, left []store.Merge) (none Landed, _ error) {
	ordered, err := b.putFirst(ctx, chosen, left)
	if err != nil {
		return none, err
	}
	part := b.with(ordered[:len(chosen)])
	if _, err := part.checkCheckout(ctx, l); err != nil {
		return none, err
	}
	if b.behind() {
		stale, err := b.refresh(ctx)
		if err != nil || stale == nil {
			return none, cmp.Or(err, errMoved)
		}
		// The fault may be that of the others, which then stay where they are.
		if part, err = part.onHead(ctx, stale); err != nil {
			return none, err
		}
	}
	if fault, err := part.checkTip(ctx, part.stored.Merges, part.stored.Tip(), part.checksFor(part.stored.Merges)); err != nil {
		return none, err
	} else if fault != nil {
		return none, fault.Explain("without the work of %[2]s, %[1]s. Nothing landed; land them together, or resume %[3]s to do without that",
			namesOf(left), namesOf(chosen))
	}
	// The check gave the user time.
	if head, err := b.readHead(ctx); err != nil || head != b.head {
		return none, cmp.Or(err, errMoved)
	}
	if err := b.checkNotDiscarded(ctx); err != nil {
		return none, err
	}
	way, err := part.checkCheckout(ctx, l)
	if err == nil {
		err = b.save(ordered)
	}
	if err == nil {
		err = b.publish(context.WithoutCancel(ctx))
	}
	if err != nil {
		return none, err
	}
	return b.land(ctx, l, part, way)
}

// putFirst makes the branch again in another order, with the same tree at its tip.
func (b *branch) putFirst(ctx context.Context, chosen, left []store.Merge) ([]store.Merge, error) {
	ordered, fault, err := b.replayWhole(ctx, slices.Concat(chosen, left), b.stored.Base())
	if err == nil && fault == nil {
		var differs []git.Change
		if differs, err = b.Changes(ctx, ordered[len(ordered)-1].Commit, b.stored.Tip()); len(differs) > 0 {
			fault = &run.Fault{Paths: git.Paths(differs)}
		}
	}
	if err != nil {
		return nil, err
	} else if fault != nil {
		return nil, run.Errorf(run.MergeConflict, "the work of %s builds on that of %s in %s, so it cannot land first. "+
			"Nothing landed; land that first, or land them together", namesOf(chosen), namesOf(b.touching(ctx, left, fault.Paths)), render.List(fault.Paths))
	}
	for i, m := range b.stored.Merges {
		ordered[i].Place = m.Order()
	}
	return ordered, nil
}

// touching are those of the merges that change one of the paths, or all if it cannot tell.
func (b *branch) touching(ctx context.Context, merges []store.Merge, paths []string) []store.Merge {
	some := slices.DeleteFunc(slices.Clone(merges), func(m store.Merge) bool {
		changes, _ := b.Changes(ctx, m.Parent, m.Commit) // only for a message
		return !slices.ContainsFunc(changes, func(c git.Change) bool { return slices.Contains(paths, c.Path) })
	})
	if len(some) == 0 {
		return merges
	}
	return some
}

// onHead is a part of a branch that is stale, replayed on the user's. What they have had and removed must not come back that way.
func (b *branch) onHead(ctx context.Context, stale *run.Fault) (*branch, error) {
	for _, m := range b.stored.Merges {
		if taken, err := b.tookOnce(ctx, b.head, m.Parent, m); err != nil {
			return nil, err
		} else if taken || m.Undone {
			return nil, b.explainStale(stale)
		}
	}
	merges, fault, err := b.replayWhole(ctx, b.stored.Merges, b.head)
	if fault != nil {
		return nil, b.explainStale(fault)
	}
	return b.with(merges), err
}

// replayWhole makes the merges again on a commit, in their order here. Edits that a merge driver would drop count as a conflict.
func (b *branch) replayWhole(ctx context.Context, merges []store.Merge, tip string) ([]store.Merge, *run.Fault, error) {
	merges = slices.Clone(merges)
	for i, m := range merges {
		if m.Parent != tip {
			merged, err := b.Replay(ctx, m.Parent, m.Commit, tip)
			if err != nil {
				return nil, nil, err
			}
			if paths := slices.Concat(merged.Conflicts, merged.LostChange, merged.LostOnto); !merged.Clean || len(paths) > 0 {
				return nil, &run.Fault{Code: run.MergeConflict, Paths: paths, Reasons: merged.Reasons, Whose: m.Name}, nil
			}
			if merges[i].Commit, err = b.Commit(ctx, merged.Tree, m.Message, tip); err != nil {
				return nil, nil, err
			}
		}
		merges[i].Parent, tip = tip, merges[i].Commit
	}
	return merges, nil, nil
}

// namesOf lists the workers of merges.
func namesOf(merges []store.Merge) string {
	var workers, names []string
	for _, m := range merges {
		if !slices.Contains(workers, m.Worker) {
			workers, names = append(workers, m.Worker), append(names, m.Name)
		}
	}
	return render.List(names)
}
