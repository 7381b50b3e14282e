package merge

import (
	"context"
	"fmt"
	"slices"

	"troupe/internal/guard"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// A merge runs the project's check and its own. Those of the earlier merges wait for the landing, so that N workers cost about 2N runs.

// checksToMerge has the earlier checks too if the work edits a guarded file, since only now can it go back for that.
func (r *round) checksToMerge(ctx context.Context, merges []store.Merge) ([]run.Check, error) {
	own := r.checksFor(merges)
	all := slices.DeleteFunc(r.checksFor(slices.Concat(r.stored.Merges, merges)), func(c run.Check) bool {
		return slices.Contains(r.broken, c) && !slices.Contains(own, c)
	})
	if len(own) == len(all) || r.Rules.EditTests {
		return own, nil
	}
	edits, err := guard.Find(ctx, r.Repo, r.tip(), merges[len(merges)-1].Commit, all, r.Rules.Guard)
	if len(edits.Guarded()) > 0 {
		return all, err
	}
	return own, err
}

// noteCounted marks the checks of merges that have said how many tests they ran, which later work must not make fewer.
func (b *branch) noteCounted(merges []store.Merge, tree, machine string) {
	for i, m := range merges {
		merges[i].Counted = slices.DeleteFunc(slices.Clone(m.Checks), func(c run.Check) bool {
			return slices.Contains(b.checksFor(nil), c) || !b.queue().counts[b.countKey(tree, c, machine)].Reported
		})
	}
}

// silenced is the fault of such a check that passes fewer tests on the tip than with its own merge.
// Edits to the tests explain that, and have been judged at their merge.
func (b *branch) silenced(ctx context.Context, merges []store.Merge, tip string, checks []run.Check, passed node.Verdict) (*run.Fault, error) {
	now := countsOf(passed, checks)
	for _, m := range slices.Backward(merges) {
		if m.State != store.Waiting {
			continue
		}
		counted := slices.DeleteFunc(slices.Clone(m.Counted), func(c run.Check) bool { return m.Commit == tip || !slices.Contains(checks, c) })
		if len(counted) > 0 {
			before, err := b.countsOn(ctx, m.Commit, counted)
			if fault := fewer(counted, before, now); fault != nil || err != nil {
				return fault, err
			}
		}
		if m.EditsTests || m.EditsAllowed {
			break
		}
	}
	return nil, nil
}

// checkToLand runs the checks that the tip has yet to pass, and reports whether there were any.
func (b *branch) checkToLand(ctx context.Context) (ran bool, _ error) {
	merges := slices.Clone(b.stored.Merges)
	tree, err := b.Tree(ctx, b.tip())
	if err != nil {
		return false, err
	}
	passed := passedOn(merges, tree)
	if !slices.ContainsFunc(checksOf(merges), func(c run.Check) bool { return !slices.Contains(passed, c) }) {
		return false, nil
	}
	checks := b.checksFor(merges) // all of them, as one may need what another builds
	if fault, err := b.checkTip(ctx, merges, b.tip(), checks); err != nil {
		return true, err
	} else if fault != nil {
		return true, b.explainBroken(ctx, fault)
	}
	merges[len(merges)-1].Passed = &store.Passed{Tree: tree, Checks: checks}
	b.stored.Merges = merges
	return true, b.Store.SaveIntegration(b.stored)
}

func passedOn(merges []store.Merge, tree string) (checks []run.Check) {
	for _, m := range merges {
		if m.Passed != nil && m.Passed.Tree == tree {
			checks = append(checks, m.Passed.Checks...)
		}
	}
	return checks
}

func (b *branch) explainBroken(ctx context.Context, fault *run.Fault) error {
	owners := slices.DeleteFunc(slices.Clone(b.stored.Merges), func(m store.Merge) bool { return !slices.Contains(m.Checks, fault.Command) })
	if fault.Weakened {
		return fault.Explain("the work that waits passes only by changing the tests: %s. Nothing landed; drop that work, or resume it to have those edits undone")
	} else if len(owners) == 0 || slices.Contains(b.checksFor(nil), fault.Command) {
		return fault.Explain("with all the work that waits, %s. Nothing landed, and the work is kept on %s; mend the cause, and land again", b.stored.Branch)
	}
	if own, err := b.runAfresh(ctx, owners[0].Commit, b.checksFor(owners[:1])); err != nil {
		return err
	} else if own.Fault != nil {
		return fault.Explain("%s, and it now fails with the work of %s alone too. Nothing landed; mend the cause, or land from the environment that spawned it, "+
			"or retire that check with `troupe land --retire %s`", namesOf(owners[:1]), run.ShortID(owners[0].Run))
	}
	return fault.Explain("later work has broken the check of %[2]s: %[1]s. Nothing landed. Resume %[3]s to have that repaired; or if the check "+
		"no longer applies, as after a rename, retire it with `troupe land --retire %[3]s` or dsh_land's retire", namesOf(owners), run.ShortID(owners[0].Run))
}

// retire takes a worker's checks off its merges, but for that of its team, which is the user's.
func (b *branch) retire(worker string) error {
	for i := range b.stored.Merges {
		m := &b.stored.Merges[i]
		if m.Worker != worker {
			continue
		}
		r, err := b.Store.Run(m.Run)
		if err != nil {
			return err
		}
		m.Checks = slices.DeleteFunc(m.Checks, func(c run.Check) bool {
			if c.Command == r.TeamCheck || c == (run.Check{Command: b.Rules.Check}) {
				return false
			}
			m.Notes = append(m.Notes, fmt.Sprintf("the check of %s was retired: %s", m.Name, render.Excerpt(c.Command, 200)))
			return true
		})
	}
	return b.Store.SaveIntegration(b.stored)
}

// checkRebuilt runs the checks of merges that have been made again, and records on the last of them which have passed.
// One that later work had already broken is left for the landing to name, and keeps nothing else from happening.
func (b *branch) checkRebuilt(ctx context.Context, merges []store.Merge, tip, tree, treeBefore string) (*run.Fault, error) {
	checks, passedBefore := b.checksFor(merges), slices.Concat(b.checksFor(nil), passedOn(b.stored.Merges, treeBefore))
	for {
		fault, err := b.checkTip(ctx, merges, tip, checks)
		if err != nil {
			return nil, err
		} else if fault == nil {
			break
		}
		if fault.Code != run.CheckFailed || fault.Weakened || slices.Contains(passedBefore, fault.Command) {
			return fault, nil
		}
		if was, err := b.checkTip(ctx, slices.Clone(b.stored.Merges), b.stored.Tip(), checks[:slices.Index(checks, fault.Command)+1]); err != nil || was == nil || was.Command != fault.Command {
			return fault, err
		}
		checks = slices.DeleteFunc(checks, func(c run.Check) bool { return c == fault.Command })
	}
	for i := range slices.Backward(merges) {
		if merges[i].State == store.Waiting {
			merges[i].Passed = &store.Passed{Tree: tree, Checks: checks}
			break
		}
	}
	return nil, nil
}

// checkTip runs some checks, and the guard, on the last commit of merges, and records on those where they passed.
func (b *branch) checkTip(ctx context.Context, merges []store.Merge, tip string, checks []run.Check) (*run.Fault, error) {
	verdict, err := b.runChecks(ctx, tip, checks)
	if err != nil || verdict.Fault != nil {
		return verdict.Fault, err
	}
	g, err := b.guardOnOneMachine(ctx, tip, checks, verdict, func(b *branch, passed node.Verdict) (g guarded, err error) {
		if g.fault, err = b.silenced(ctx, merges, tip, checks, passed); g.fault == nil && err == nil {
			g.fault, err = b.checkEarlierEdits(ctx, merges, tip, checks, passed)
		}
		return g, err
	})
	if g.fault == nil && err == nil && len(checks) > 0 {
		setCheckedOn(merges, g.machine)
	}
	return g.fault, err
}
