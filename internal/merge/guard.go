package merge

import (
	"context"
	"fmt"
	"slices"

	"troupe/internal/guard"
	"troupe/internal/node"
	"troupe/internal/run"
)

// maxCounts bounds what a queue remembers. A count that it lacks costs one run of the checks.
const maxCounts = 1000

// checkGuard is for a commit on the tip that has passed. It finds fault if that is only thanks to its edits to the tests:
// without those the checks must pass too, and pass no fewer tests than the tip has.
func (r *round) checkGuard(ctx context.Context, commit string, checks []run.Check, passed node.Verdict, counts []guard.Count) (*run.Fault, error) {
	if r.Rules.EditTests || len(checks) == 0 {
		return nil, nil
	}
	edits, err := guard.Find(ctx, r.Repo, r.tip(), commit, checks, r.Rules.Guard)
	if err != nil {
		return nil, err
	}
	guarded := edits.Guarded()
	var onTip []guard.Count
	if len(guarded) > 0 || edits.Counted || slices.ContainsFunc(counts, func(c guard.Count) bool { return c.Reported }) {
		if onTip, err = r.countsOnTip(ctx, checks); err != nil {
			return nil, err
		}
	}
	// New tests can make up the number for one that is now skipped.
	withEdits := fewer(checks, onTip, counts, passed)
	if len(guarded) == 0 && withEdits == nil && !edits.Recount && !skipsMore(onTip, counts) {
		return nil, nil
	}
	if len(guarded)+len(edits.NewTests) > 0 {
		tree, err := r.Revise(ctx, commit, r.tip(), slices.Concat(edits.Whole, edits.NewTests), edits.Partial)
		if err == nil {
			commit, err = r.Commit(ctx, tree, "The change without its edits to the tests", r.tip())
		}
		if err != nil {
			return nil, err
		}
		r.Activity("checking again, without the edits to the tests")
		if passed, err = r.runChecks(ctx, commit, checks); err != nil {
			return nil, err
		}
	}
	fault := passed.Fault
	if fault == nil {
		fault = fewer(checks, onTip, countsOf(passed, checks), passed)
	} else if i := slices.Index(checks, fault.Command); len(guarded) == 0 && (i < 0 || onTip[i].Passed+onTip[i].Failed == 0) {
		fault = withEdits // the check needs the new tests, as no other runs
	}
	if fault != nil {
		fault.Weakened, fault.Paths = true, guarded
	}
	return fault, nil
}

func countsOf(v node.Verdict, checks []run.Check) []guard.Count {
	counts := make([]guard.Count, len(checks))
	for i := range checks {
		if i >= len(v.Outputs) {
			counts[i].Unknown = true
		} else if counts[i] = guard.CountIn(v.Outputs[i]); v.Fault == nil || i < len(v.Outputs)-1 {
			counts[i].Failed = 0 // the check allows for those
		}
	}
	return counts
}

// fewer is the fault of the first check that passes fewer tests than ran on the tip.
func fewer(checks []run.Check, onTip, now []guard.Count, v node.Verdict) *run.Fault {
	for i, was := range onTip {
		if ran := was.Passed + was.Failed; !was.Unknown && !now[i].Unknown && now[i].Passed < ran {
			failure := fmt.Sprintf("passed %d tests, where %d ran before", now[i].Passed, ran)
			return &run.Fault{Code: run.CheckFailed, Command: checks[i], Result: run.CommandResult{Failure: failure, Output: v.Outputs[i]}}
		}
	}
	return nil
}

func skipsMore(onTip, now []guard.Count) bool {
	for i, was := range onTip {
		if was.Passed+was.Failed > 0 && now[i].Skipped > was.Skipped {
			return true
		}
	}
	return false
}

// countsOnTip runs the checks on the tip, unless the queue has seen them run on the same files.
func (r *round) countsOnTip(ctx context.Context, checks []run.Check) ([]guard.Count, error) {
	tree, err := r.Tree(ctx, r.tip())
	if err != nil {
		return nil, err
	}
	var counts []guard.Count
	for _, check := range checks {
		if count, known := r.queue().counts[r.countKey(tree, check)]; known {
			counts = append(counts, count)
		}
	}
	if len(counts) == len(checks) {
		return counts, nil
	}
	r.Activity("counting the tests without this work")
	verdict, err := r.runChecks(ctx, r.tip(), checks)
	if err != nil {
		return nil, err
	}
	return r.rememberCounts(tree, checks, verdict), nil
}

func (r *round) rememberCounts(tree string, checks []run.Check, v node.Verdict) []guard.Count {
	q, counts := r.queue(), countsOf(v, checks)
	if q.counts == nil || len(q.counts) > maxCounts {
		q.counts = map[string]guard.Count{}
	}
	for i := range v.Outputs {
		q.counts[r.countKey(tree, checks[i])] = counts[i]
	}
	return counts
}

func (r *round) countKey(tree string, check run.Check) string {
	return run.Digest(tree, check.Command, check.Dir, r.Rules.Setup, r.Node.Key())
}
