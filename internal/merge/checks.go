package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// maxPasses bounds how many a queue remembers. One that it lacks costs a run of the checks.
const maxPasses = 1000

// pass is the last run of checks on a tree. key has all else that decides it.
type pass struct {
	key string
	node.Verdict
}

// checksFor is the project's check, and those of the merges that wait, each once.
func (b *branch) checksFor(merges []store.Merge) []run.Check {
	return run.UniqueChecks(append([]run.Check{{Command: b.Rules.Check}}, checksOf(merges)...))
}

func checksOf(merges []store.Merge) (checks []run.Check) {
	for _, m := range merges {
		if m.State == store.Waiting {
			checks = append(checks, m.Checks...)
		}
	}
	return run.UniqueChecks(checks)
}

// verify runs the setup and the checks on a commit.
func (b *branch) verify(ctx context.Context, commit string, checks []run.Check) (*run.Fault, error) {
	verdict, err := b.runChecks(ctx, commit, checks)
	return verdict.Fault, err
}

// runChecks gives a verdict that no flake has decided.
func (b *branch) runChecks(ctx context.Context, commit string, checks []run.Check) (node.Verdict, error) {
	verdict, err := b.runOnce(ctx, commit, checks)
	if err != nil {
		return verdict, err
	}
	return b.runAgain(ctx, commit, checks, verdict)
}

// runOnce runs the checks, unless they have passed on the same files and with all else the same.
// They are remembered together, since one may need what the one before it has built.
func (b *branch) runOnce(ctx context.Context, commit string, checks []run.Check) (node.Verdict, error) {
	rules, q := b.checkRules(), b.queue()
	if b.afresh || len(checks) == 0 && rules.Setup == "" {
		return b.runAfresh(ctx, commit, checks)
	}
	tree, treeErr := b.Tree(ctx, commit)
	copied, err := b.Node.Copied(ctx, rules.Copy)
	if err := cmp.Or(treeErr, err); err != nil {
		return node.Verdict{}, err
	}
	id := b.idOf(tree, checks, copied)
	if verdict, passed := q.passes[tree]; passed && verdict.key == id.key && b.takes(verdict.Machine) {
		return verdict.Verdict, nil
	}
	verdict, err := b.runUnlessAhead(ctx, id, commit, checks)
	if err == nil && verdict.Fault == nil && b.stillCopies(ctx, rules, copied) {
		if q.passes == nil || len(q.passes) > maxPasses {
			q.passes = map[string]pass{}
		}
		q.passes[tree] = pass{id.key, verdict}
	}
	return verdict, err
}

// stillCopies is false if the files from `copy` have changed since a digest, and so a run in between may have had either.
func (b *branch) stillCopies(ctx context.Context, rules run.Rules, copied string) bool {
	now, err := b.Node.Copied(ctx, rules.Copy)
	return err == nil && now == copied
}

func (b *branch) idOf(tree string, checks []run.Check, copied string) runID {
	return runID{tree, run.Digest(fmt.Sprintf("%q", checks), b.checkRules().Setup, copied, b.Node.Key()), b.onlyMachine()}
}

func (b *branch) verification(commit string, checks []run.Check) node.Verification {
	return node.Verification{
		Commit: commit, Base: cmp.Or(b.head, b.stored.Base()), Rules: b.checkRules(), Checks: checks, Prefer: b.preferred(), Elsewhere: b.onlyMachine() != "",
	}
}

// runAfresh is for when what counts is how the checks fare now.
func (b *branch) runAfresh(ctx context.Context, commit string, checks []run.Check) (node.Verdict, error) {
	if len(checks) == 0 && b.checkRules().Setup == "" {
		return node.Verdict{}, nil
	}
	began, q := time.Now(), b.queue()
	verdict, err := b.runIfFree(ctx, b.verification(commit, checks))
	if b.only != nil && errors.Is(err, node.ErrNoMachine) || err == nil && !b.takes(verdict.Machine) {
		return node.Verdict{}, errOtherMachine
	}
	if err == nil && verdict.Fault == nil {
		q.notePass(checks, time.Since(began))
		if red := q.redTip; red != nil && (red.fault.Code == run.SetupFailed || slices.Contains(checks, red.fault.Command)) {
			q.redTip = nil
		}
	} else if err == nil {
		var tree string
		tree, err = b.Tree(ctx, commit)
		q.forgetTree(tree)
	}
	return verdict, err
}

func (b *branch) checkRules() run.Rules {
	rules, merges := b.Rules, b.stored.Merges
	if last := len(merges) - 1; last >= 0 && rules.Setup == "" && len(rules.Copy) == 0 {
		rules.Setup, rules.Copy = merges[last].Setup, merges[last].Copy // their checks outlive the settings
	}
	return rules
}

// VerifyTip runs the setup and some checks on the integration branch as it is.
func (m Merger) VerifyTip(ctx context.Context, spec run.MergeSpec, checks ...run.Check) (fault *run.Fault, _ error) {
	err := m.inTurn(ctx, spec, func(b *branch) error {
		if _, err := b.refresh(ctx); err != nil {
			return err
		}
		verdict, err := b.runAfresh(ctx, b.tip(), checks)
		if err == nil {
			verdict, err = b.runAgain(ctx, b.tip(), checks, verdict)
		}
		if fault = verdict.Fault; fault != nil {
			fault.FailsWithout = true
		}
		return err
	})
	return fault, err
}

// PassesAlone reports whether a failed command passes on a worker's own commit, which lacks work that has merged since its base.
func (m Merger) PassesAlone(ctx context.Context, spec run.MergeSpec, base, head string, failed *run.Fault) (passes bool, _ error) {
	err := m.inTurn(ctx, spec, func(b *branch) error {
		if b.tip() == base {
			return nil
		}
		verdict, err := b.runOnce(ctx, head, failed.Checks())
		passes = err == nil && verdict.Fault == nil
		return err
	})
	return passes, err
}
