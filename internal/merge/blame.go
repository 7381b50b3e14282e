package merge

import (
	"context"
	"fmt"
	"slices"

	"troupe/internal/guard"
	"troupe/internal/node"
	"troupe/internal/run"
)

// passesAfterFailure is how often in a row a command that has failed must pass, for that failure to be a flake.
const passesAfterFailure = 2

// runAgain follows a run of the checks that failed. It returns a failure that repeats, and otherwise notes and counts the flake.
func (b *branch) runAgain(ctx context.Context, commit string, checks []run.Check, verdict node.Verdict) (_ node.Verdict, err error) {
	failed := verdict.Fault
	if failed == nil || failed.Result.Final {
		return verdict, nil
	}
	b.Report.Activity("checking again, as " + failed.Cause())
	for range passesAfterFailure {
		if verdict, err = b.runOnce(ctx, commit, checks); err != nil || verdict.Fault != nil {
			return verdict, err
		}
	}
	count, err := b.Store.AddFlake(b.Project, failed.Command.Command)
	b.Report.Note(fmt.Sprintf("%s and then passed twice on the same files; that is its flake number %d in this project", failed.Cause(), count))
	return verdict, err
}

// blame says of a failure whether the tip has it too, and so whether the work is at fault.
// A run that is to mend the tip is told from one that has no bearing on it by its own checks, or by a change in what fails.
func (r *round) blame(ctx context.Context, commit string, fault *run.Fault, own []run.Check) (*run.Fault, error) {
	if fault.Weakened {
		return fault, nil
	}
	onTip, err := r.faultOnTip(ctx, fault)
	if err != nil || onTip == nil {
		return fault, err
	}
	blamed := *fault
	blamed.FailsWithout = true
	if slices.ContainsFunc(own, func(c run.Check) bool { return c.Command == fault.Command.Command }) || !failsAlike(fault, onTip) {
		return &blamed, nil
	}
	if len(own) > 0 && fault.Code == run.CheckFailed {
		if ownFault, err := r.verify(ctx, commit, own); err != nil {
			return nil, err
		} else if ownFault != nil {
			return r.blame(ctx, commit, ownFault, []run.Check{ownFault.Command})
		}
	}
	blamed.Blameless = true
	return &blamed, nil
}

// faultOnTip runs a failed command on the tip. The answer lasts for one round, since a server that was down may come back.
func (r *round) faultOnTip(ctx context.Context, fault *run.Fault) (*run.Fault, error) {
	key := fmt.Sprint(r.tip(), fault.Code, fault.Command)
	if known, ok := r.onTip[key]; ok {
		return known, nil
	}
	r.Activity("checking without this work")
	onTip, err := r.verify(ctx, r.tip(), fault.Checks())
	r.onTip[key] = onTip
	return onTip, err
}

func failsAlike(a, b *run.Fault) bool {
	return a.Code == b.Code && a.Command == b.Command && a.Result.Failure == b.Result.Failure &&
		slices.Equal(guard.Failures(a.Result.Output), guard.Failures(b.Result.Output))
}
