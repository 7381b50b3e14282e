package merge

import (
	"context"
	"slices"

	"troupe/internal/git"
	"troupe/internal/guard"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

// ProveTests returns the check that a candidate makes fail by adding only tests, or else what is wrong with it. It merges nothing.
func (m Merger) ProveTests(ctx context.Context, c Candidate) (red, fault *run.Fault, _ error) {
	changes, err := m.Changes(ctx, c.Base, c.Head)
	if err != nil {
		return nil, nil, err
	}
	others, err := guard.NotTests(ctx, m.Repo, c.Base, c.Head, m.Rules.Guard)
	switch {
	case err != nil:
		return nil, nil, err
	case len(others) > 0:
		fault = unproved("only tests were to be written, and troupe does not take " + render.List(others) + " for tests")
		fault.Result.Hint = "if they are, name them in the setting `guard`"
		return nil, fault, nil
	case len(changes) == 0:
		return nil, unproved("no test was written"), nil
	}
	err = m.inTurn(ctx, c.Into, func(b *branch) (err error) {
		red, fault, err = b.findRed(ctx, c)
		return err
	})
	return red, fault, err
}

func unproved(reason string) *run.Fault { return &run.Fault{Code: run.CheckFailed, Reason: reason} }

// findRed runs each check by itself, since one that is red anyway would keep the others from running.
func (b *branch) findRed(ctx context.Context, c Candidate) (red, fault *run.Fault, _ error) {
	fault = unproved("the checks pass with the new tests and no solution, so they do not run them, or the tests do not test what the brief asks for")
	for _, check := range slices.Backward(c.Checks) {
		failed, err := b.verify(ctx, c.Head, []run.Check{check})
		if err != nil {
			return nil, nil, err
		} else if failed == nil {
			continue
		}
		without, err := b.verify(ctx, c.Base, []run.Check{check})
		switch alike := without != nil && failsAlike(failed, without); {
		case err != nil:
			return nil, nil, err
		case !alike && failed.Code == run.CheckFailed && !failed.Result.Final:
			return failed, nil, nil
		case !alike: // a setup that fails or a check that hangs shows nothing of the tests
			fault = failed
		case failed.Code == run.CheckFailed && slices.Contains(c.Own, check):
			fault = unproved(failed.Cause() + " in the same way without the new tests, so that does not show them failing")
		default:
			fault, failed.FailsWithout, failed.Blameless = failed, true, true
		}
	}
	return nil, fault, nil
}

// checkFirstTests guards the tests that came first as if the tip had them, and sees that they merge with the work.
func (b *branch) checkFirstTests(ctx context.Context, tests run.Difference, commit string, checks []run.Check, passed node.Verdict) (*run.Fault, error) {
	written, err := b.Changes(ctx, tests.Base, tests.Head)
	if err != nil {
		return nil, err
	}
	merged, err := b.Replay(ctx, tests.Base, tests.Head, b.tip())
	if err == nil && !merged.Clean {
		merged.Tree, err = b.Revise(ctx, b.tip(), tests.Head, git.Paths(written), nil)
	}
	if err != nil {
		return nil, err
	}
	base, err := b.Commit(ctx, merged.Tree, "The tests without the work", b.tip())
	if err != nil {
		return nil, err
	}
	changes, err := b.Changes(ctx, base, commit)
	if err != nil {
		return nil, err
	}
	if gone := slices.DeleteFunc(git.Deletions(changes), func(file string) bool { return !slices.Contains(git.Paths(written), file) }); len(gone) > 0 {
		return &run.Fault{Code: run.CheckFailed, Weakened: true, Paths: gone, Reason: "it deletes " + render.List(gone) + ", with tests that came first"}, nil
	}
	g, err := b.checkGuard(ctx, base, commit, checks, passed)
	if g.fault == nil && g.fewer != nil {
		g.fault, g.fewer.Weakened = g.fewer, true
	}
	return g.fault, err
}
