package merge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"troupe/internal/store"
)

// An integration branch has a commit for each run, which is what outcomes name and a drop takes out. A landing has one for each worker.

// fold is one commit to land, and the merges that it is made of, by their places in the branch.
type fold struct {
	places []int
	// parent and commit bound its change.
	parent, commit string
}

// finalCommits are the waiting merges, each with the commit that it lands as. The last commit has the tip's very tree.
func (b *branch) finalCommits(ctx context.Context) ([]store.Merge, error) {
	merges, tip := slices.Clone(b.stored.Merges), b.stored.Base()
	folds, err := b.folds(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range folds {
		parent, newest := tip, &merges[f.places[len(f.places)-1]]
		stored := newest.Message
		newest.Message = b.messageOf(f)
		tree, err := b.Tree(ctx, f.commit)
		if err != nil {
			return nil, err
		}
		before, err := b.Tree(ctx, parent)
		switch {
		case err != nil:
		case tree == before: // a follow-up has undone it all
		case len(f.places) == 1 && newest.Parent == parent && newest.Commit == f.commit && newest.Message == stored:
			tip = f.commit
		default:
			tip, err = b.Commit(ctx, tree, newest.Message, parent)
		}
		if err != nil {
			return nil, err
		}
		for _, i := range f.places {
			merges[i].LandsAs = &store.Final{Parent: parent, Commit: tip}
		}
	}
	for _, m := range merges {
		m.LandsAs.Tip = tip
	}
	return merges, b.sign(ctx, merges, folds)
}

// messageOf is a fold's. A merge's message describes all of its worker's work so far, which is too much if that lands as several commits.
func (b *branch) messageOf(f fold) string {
	merges := b.stored.Merges
	first, newest := merges[f.places[0]], merges[f.places[len(f.places)-1]]
	if slices.ContainsFunc(merges[:f.places[0]], func(m store.Merge) bool { return m.Worker == first.Worker }) {
		return cmp.Or(first.Alone, newest.Message)
	}
	subject, _, _ := strings.Cut(newest.Message, "\n")
	for _, m := range slices.Backward(merges) {
		if m.Worker == first.Worker {
			if later, _, _ := strings.Cut(m.Message, "\n"); later != subject { // it has been reworded since
				return m.Message
			}
			break
		}
	}
	return newest.Message
}

// folds puts each follow-up into its worker's last commit. One that changes what others did in between stays a commit of its own.
func (b *branch) folds(ctx context.Context) (folds []fold, _ error) {
	merges := b.stored.Merges
	for i, m := range merges {
		into := -1
		for j, f := range folds {
			if merges[f.places[0]].Worker == m.Worker {
				into = j
			}
		}
		if into >= 0 {
			if folded, err := b.foldInto(ctx, folds[into:], m); err != nil {
				return nil, err
			} else if folded != nil {
				folded[0].places = append(folded[0].places, i)
				folds = append(folds[:into], folded...)
				continue
			}
		}
		folds = append(folds, fold{places: []int{i}, parent: m.Parent, commit: m.Commit})
	}
	return folds, nil
}

// foldInto adds a merge to the first of the folds, and replays the others on that. It is nil unless they then end in the merge's tree.
func (b *branch) foldInto(ctx context.Context, folds []fold, m store.Merge) ([]fold, error) {
	folds = slices.Clone(folds)
	changes := []store.Merge{m}
	for _, f := range folds[1:] {
		changes = append(changes, store.Merge{Parent: f.parent, Commit: f.commit, Message: m.Message})
	}
	replayed, fault, err := b.replayWhole(ctx, changes, folds[0].commit)
	if err != nil || fault != nil {
		return nil, err
	}
	if same, err := b.sameTree(ctx, replayed[len(replayed)-1].Commit, m.Commit); err != nil || !same {
		return nil, err
	}
	folds[0].commit = replayed[0].Commit
	for i := 1; i < len(folds); i++ {
		folds[i].parent, folds[i].commit = replayed[i].Parent, replayed[i].Commit
	}
	return folds, nil
}

func (b *branch) sameTree(ctx context.Context, one, other string) (bool, error) {
	changes, err := b.Changes(ctx, one, other)
	return len(changes) == 0, err
}

// hasFinal reports whether a commit has the landing that was prepared for a merge.
func (b *branch) hasFinal(ctx context.Context, commit string, m store.Merge) bool {
	if m.LandsAs == nil || commit == "" {
		return false
	}
	has, _ := b.Reaches(ctx, commit, m.LandsAs.Tip) // git may have pruned one that never landed
	return has
}
