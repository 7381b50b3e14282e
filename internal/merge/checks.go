package merge

import (
	"cmp"
	"context"

	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// checksFor is the project's check, and those of the merges that wait, each once.
func (b *branch) checksFor(merges []store.Merge) []run.Check {
	checks := []run.Check{{Command: b.Rules.Check}}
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

func (b *branch) runOnce(ctx context.Context, commit string, checks []run.Check) (node.Verdict, error) {
	rules, merges := b.Rules, b.stored.Merges
	if last := len(merges) - 1; last >= 0 && rules.Setup == "" && len(rules.Copy) == 0 {
		rules.Setup, rules.Copy = merges[last].Setup, merges[last].Copy // their checks outlive the settings
	}
	if len(checks) == 0 && rules.Setup == "" {
		return node.Verdict{}, nil
	}
	v := node.Verification{Commit: commit, Base: cmp.Or(b.head, b.stored.Base()), Rules: rules, Checks: checks, Slot: b.Slot()}
	return b.Node.Verify(ctx, v, b.Report)
}

// VerifyTip runs the setup and some checks on the integration branch as it is.
func (m Merger) VerifyTip(ctx context.Context, spec run.MergeSpec, checks ...run.Check) (fault *run.Fault, _ error) {
	err := m.inTurn(ctx, spec, func(b *branch) (err error) {
		if fault, err = b.verify(ctx, b.tip(), checks); fault != nil {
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
