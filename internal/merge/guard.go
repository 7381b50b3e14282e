package merge

import (
	"context"
	"fmt"
	"slices"

	"troupe/internal/config"
	"troupe/internal/guard"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// guarded is what the guard makes of work that has passed.
type guarded struct {
	fault *run.Fault
	// edited is set if the work edits guarded files, and loosens says how it changes which tests run, if it does.
	edited  bool
	loosens string
	// fewer is set if that is by passing fewer tests.
	fewer *run.Fault
	// machine is where the work passed.
	machine string
}

// checkGuard finds fault with a commit that has passed if that is only thanks to its edits to the tests since base:
// without those the checks must pass too, and pass no fewer tests than base has.
func (b *branch) checkGuard(ctx context.Context, base, commit string, checks []run.Check, passed node.Verdict) (g guarded, _ error) {
	edits, err := guard.Find(ctx, b.Repo, base, commit, checks, b.Rules.Guard)
	if err != nil {
		return g, err
	} else if edits.Settings {
		return guarded{fault: &run.Fault{Code: run.CheckFailed, Weakened: true, Paths: []string{config.ProjectFile}}}, nil
	}
	files, withEdits := edits.Guarded(), countsOf(passed, checks)
	checks = slices.DeleteFunc(slices.Clone(checks), guard.OnlyLooks)
	if len(files) == 0 && !edits.Counted && !slices.ContainsFunc(checks, func(c run.Check) bool { return withEdits[c].Reported }) {
		return g, nil
	}
	before, err := b.countsOn(ctx, base, checks)
	if err != nil {
		return g, err
	}
	checks = slices.DeleteFunc(checks, func(c run.Check) bool { return before[c].None }) // it asks for a test that the work adds
	if len(checks) == 0 {
		return g, nil
	}
	g.edited = len(files) > 0
	if g.fewer = fewer(checks, before, withEdits); g.fewer != nil {
		g.loosens = "with this work " + g.fewer.Cause()
	} else if len(edits.Runner) > 0 {
		g.loosens = "this work changes which tests run, or how (" + render.List(edits.Runner) + ")"
	}
	if g.fault, err = b.checkWithout(ctx, edits, base, commit, checks, before, withEdits); g.fault != nil {
		g.fault.Weakened, g.fault.Paths = true, files
	}
	return g, err
}

// checkWithout runs the checks without the edits. New tests go too, as they can make up the number or stand in for the product,
// unless the checks then fail for want of them and not in an old test.
func (b *branch) checkWithout(ctx context.Context, edits guard.Edits, base, commit string, checks []run.Check, before, withEdits counts) (*run.Fault, error) {
	for _, removed := range [][]string{edits.NewTests, nil} {
		if len(edits.Guarded())+len(removed) == 0 {
			break
		}
		revised, _, err := b.without(ctx, edits, base, commit, removed)
		if err != nil {
			return nil, err
		}
		b.Report.Activity("checking again, without the edits to the tests")
		verdict, err := b.runOnce(ctx, revised, checks)
		if err == nil && verdict.Fault != nil && len(removed) > 0 && !losesOldTests(verdict, checks, before) {
			continue
		} else if err == nil {
			verdict, err = b.runAgain(ctx, revised, checks, verdict)
		}
		if err != nil || verdict.Fault != nil {
			return verdict.Fault, err
		}
		return fewer(checks, before, countsOf(verdict, checks)), nil
	}
	return fewer(checks, before, withEdits), nil
}

// without makes a commit again with the guarded files as base has them, and without some more.
func (b *branch) without(ctx context.Context, edits guard.Edits, base, commit string, removed []string) (revised, tree string, err error) {
	if tree, err = b.Revise(ctx, commit, base, slices.Concat(edits.Whole, removed), edits.Partial); err == nil {
		revised, err = b.Commit(ctx, tree, "The change without its edits to the tests", base)
	}
	return revised, tree, err
}

// losesOldTests reports whether a failed run has a count that shows it, and was not cut short by a missing module.
func losesOldTests(v node.Verdict, checks []run.Check, before counts) bool {
	failed, now := v.Fault.Command, countsOf(v, checks)
	return now[failed].Reported && now[failed].Passed < before[failed].Ran() && !guard.LacksAModule(v.Fault.Result.Output)
}

// checkEarlierEdits guards against the edits of earlier merges, which did no harm to their own work, until a director has allowed some.
func (b *branch) checkEarlierEdits(ctx context.Context, earlier []store.Merge, commit string, checks []run.Check, passed node.Verdict) (*run.Fault, error) {
	first := firstToEditTests(earlier)
	if first == nil {
		return nil, nil
	}
	g, err := b.checkGuard(ctx, first.Parent, commit, checks, passed)
	if g.fault != nil {
		g.fault.Result.Hint = fmt.Sprintf("those edits began with the merged work of %s", first.Name)
	}
	return g.fault, err
}

func firstToEditTests(merges []store.Merge) (first *store.Merge) {
	for i, m := range merges {
		switch {
		case m.State != store.Waiting:
		case m.EditsAllowed:
			first = nil
		case m.EditsTests && first == nil:
			first = &merges[i]
		}
	}
	return first
}

// noteAllowed says what a merge does to the tests, where its director has allowed that.
func (b *branch) noteAllowed(ctx context.Context, m store.Merge, checks []run.Check) (string, error) {
	edits, err := guard.Find(ctx, b.Repo, m.Parent, m.Commit, checks, b.Rules.Guard)
	if files := edits.Guarded(); err == nil && len(files) > 0 && len(checks) > 0 {
		return fmt.Sprintf("%s was checked only with its edits to %s, which were allowed", m.Name, render.List(files)), nil
	}
	return "", err
}
