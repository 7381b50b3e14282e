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
func (b *branch) runAgain(ctx context.Context, commit string, checks []run.Check, verdict node.Verdict) (node.Verdict, error) {
	failed := verdict.Fault
	if failed == nil {
		return verdict, nil
	} else if failed.Result.Final {
		return b.runAfterTimeout(ctx, commit, checks, verdict)
	}
	return b.confirm(ctx, commit, checks, failed, passesAfterFailure, false)
}

// clearFailure follows the first pass after a failure from ahead.
func (b *branch) clearFailure(ctx context.Context, commit string, checks []run.Check, failed *run.Fault, passed node.Verdict) (node.Verdict, error) {
	passedThere := passed.Machine == failed.Machine
	if !failed.Result.Final {
		return b.confirm(ctx, commit, checks, failed, passesAfterFailure-1, passedThere)
	} else if !passedThere {
		b.doubt(failed, passed)
	}
	return passed, nil
}

// confirm needs some more passes. A failure is a flake if its own machine has had one of them, or an earlier one.
func (b *branch) confirm(ctx context.Context, commit string, checks []run.Check, failed *run.Fault, passes int, passedThere bool) (verdict node.Verdict, err error) {
	b.Report.Activity("checking again, as " + failed.Cause())
	for range passes {
		if verdict, err = b.runToConfirm(ctx, commit, checks, failed); err != nil || verdict.Fault != nil {
			return verdict, err
		}
		passedThere = passedThere || verdict.Machine == failed.Machine
	}
	if !passedThere {
		b.doubt(failed, verdict)
		return verdict, nil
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

// excuse gives their verdict to those of a failed batch that are not to blame, and returns the others.
func (r *round) excuse(ctx context.Context, s stacking, fault *run.Fault) (_ []*entry, err error) {
	// Without output, one worker's mending of the tip would not show beside another's mistake.
	if !slices.Contains(s.entries[0].Checks, fault.Command) || len(guard.Failures(fault.Result.Output)) == 0 {
		return s.entries, nil
	}
	if fault, err = r.blame(ctx, s.commit, fault, nil); err != nil || !fault.Blameless {
		return s.entries, err
	}
	return slices.DeleteFunc(s.entries, func(e *entry) bool {
		if len(e.Own) == 0 {
			r.decide(e, verdict{fault: fault})
		}
		return len(e.Own) == 0
	}), nil
}

// redTip is a failure that a tip has had, since which its command has not passed. workers are those that have met it.
type redTip struct {
	key     string
	fault   *run.Fault
	workers []string
}

func (r *round) tipKey() string {
	return run.Digest(r.tip(), r.checkRules().Setup, r.copied, r.Node.Key())
}

// tipHas reports whether a failure that has just happened is one that the tip is known for. That spares looking into it, and never the run itself.
// A failure that says nothing could be any other.
func (r *round) tipHas(fault *run.Fault) bool {
	known := r.knownOnTip()
	return fault != nil && known != nil && failsAlike(fault, known) && len(guard.Failures(fault.Result.Output)) > 0
}

func (r *round) knownOnTip() *run.Fault {
	if known := r.queue().redTip; known != nil && known.key == r.tipKey() {
		return known.fault
	}
	return nil
}

// meetRedTip has the tip looked at again for a worker that comes back, since the cause may have been mended.
func (r *round) meetRedTip() {
	q := r.queue()
	for _, e := range r.open {
		if q.redTip == nil || slices.Contains(q.redTip.workers, e.Worker) {
			q.redTip = nil
			return
		}
		q.redTip.workers = append(q.redTip.workers, e.Worker)
	}
}

// faultOnTip runs a failed command on the tip, on the same machine. A pass lasts for one round, since a server that was up may go down.
func (r *round) faultOnTip(ctx context.Context, fault *run.Fault) (*run.Fault, error) {
	key := fmt.Sprint(r.tip(), fault.Code, fault.Command, fault.Machine)
	if r.tipHas(fault) {
		return r.queue().redTip.fault, nil
	} else if known, ok := r.onTip[key]; ok {
		return known, nil
	}
	r.Activity("checking without this work")
	there := r.on(fault.Machine)
	verdict, err := there.runAfresh(ctx, r.tip(), fault.Checks())
	if err == nil && verdict.Fault != nil && !failsAlike(fault, verdict.Fault) { // otherwise it has now failed so three times
		verdict, err = there.runAgain(ctx, r.tip(), fault.Checks(), verdict)
	}
	if r.onTip[key] = verdict.Fault; err == nil && verdict.Fault != nil {
		r.queue().redTip = &redTip{key: r.tipKey(), fault: verdict.Fault}
		r.meetRedTip()
	}
	return verdict.Fault, err
}

func failsAlike(a, b *run.Fault) bool {
	return a.Code == b.Code && a.Command == b.Command && a.Result.Failure == b.Result.Failure &&
		slices.Equal(guard.Failures(a.Result.Output), guard.Failures(b.Result.Output))
}
