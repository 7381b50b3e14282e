package merge

import (
	"context"
	"fmt"
	"slices"

	"troupe/internal/guard"
	"troupe/internal/store"
)

// guess is a stack as a round would make it, and revised has it without its edits to the tests.
type guess struct {
	stacking
	merges  []store.Merge
	revised []stacking
}

// guesses are kept on an entry, so that forecasts repeat no git work. Only one forecast is made at a time.
type guesses struct {
	// replays are by the tree under the entry, and stacks are those that end with it.
	replays map[string]stacking
	stacks  map[string]guess
}

// stackOn makes a future's next stack. Unlike a round it tells nobody, and moves no ref.
func (f *forecast) stackOn(ctx context.Context, at future) (s guess, err error) {
	entries := at.todo[0].entries
	known, key := &entries[len(entries)-1].guesses, fmt.Sprintf("%s %p %d", at.tree, entries[0], len(entries))
	if s, ok := known.stacks[key]; ok {
		return s, nil
	}
	r := &round{branch: f.with(at.merges), broken: f.broken}
	s.commit, s.tree = r.tip(), at.tree
	for _, e := range entries {
		next, err := f.replayOn(ctx, e, s.stacking)
		if err != nil {
			return s, err
		} else if next.commit != "" {
			s.merges = append(s.merges, e.merge(s.commit, next.commit))
			s.entries, s.commit, s.tree = append(s.entries, e), next.commit, next.tree
		}
	}
	if len(s.entries) > 0 {
		if s.checks, err = r.checksToMerge(ctx, s.merges); err == nil && len(s.checks) > 0 {
			s.revised, err = r.revisionsOf(ctx, s)
		}
	}
	if err == nil {
		known.stacks = remember(known.stacks, key, s)
	}
	return s, err
}

// replayOn has no commit if the entry conflicts there, or changes nothing.
func (f *forecast) replayOn(ctx context.Context, e *entry, under stacking) (s stacking, _ error) {
	if s, ok := e.guesses.replays[under.tree]; ok {
		return s, nil
	}
	merged, err := f.Replay(ctx, e.Base, e.Head, under.commit)
	if s.tree = merged.Tree; err == nil && merged.Clean && s.tree != under.tree {
		s.commit, err = f.Commit(ctx, s.tree, e.Message, under.commit)
	}
	if err == nil {
		e.guesses.replays = remember(e.guesses.replays, under.tree, s)
	}
	return s, err
}

// revisionsOf also marks the merges that edit the tests, which later stacks are checked without.
func (r *round) revisionsOf(ctx context.Context, s guess) (runs []stacking, _ error) {
	bases := []string{r.tip()}
	checks := slices.DeleteFunc(slices.Clone(s.checks), guard.OnlyLooks)
	if r.Rules.EditTests || len(checks) == 0 {
		return runs, nil
	} else if first := firstToEditTests(r.stored.Merges); first != nil {
		bases = append(bases, first.Parent)
	}
	for i, base := range bases {
		edits, err := guard.Find(ctx, r.Repo, base, s.commit, s.checks, r.Rules.Guard)
		if err != nil {
			return nil, err
		} else if len(edits.Guarded())+len(edits.NewTests) == 0 {
			continue
		}
		if i == 0 {
			s.merges[0].EditsTests = len(edits.Guarded()) > 0
		}
		revised := stacking{checks: checks}
		if revised.commit, revised.tree, err = r.without(ctx, edits, base, s.commit, edits.NewTests); err != nil {
			return nil, err
		}
		runs = append(runs, revised)
	}
	return runs, nil
}

func (e *entry) merge(parent, commit string) store.Merge {
	return store.Merge{
		Run: e.Attempt.Run, Worker: e.Worker, State: store.Waiting, Name: e.Name, Parent: parent, Commit: commit, Message: e.Message, Alone: e.Alone,
		Checks: e.Checks, Setup: e.Into.Setup, Copy: e.Into.Copy, Named: e.Into.Named,
	}
}

func remember[T any](known map[string]T, key string, value T) map[string]T {
	if known == nil {
		known = map[string]T{}
	}
	known[key] = value
	return known
}
