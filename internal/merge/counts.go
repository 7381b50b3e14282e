package merge

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"troupe/internal/guard"
	"troupe/internal/node"
	"troupe/internal/run"
)

// maxCounts bounds what a queue remembers. A count that it lacks costs one run of the check.
const maxCounts = 1000

// counts are how many tests each check ran. One that did not run has none.
type counts map[run.Check]guard.Count

func countsOf(v node.Verdict, checks []run.Check) counts {
	all := counts{}
	for i, count := range v.Counts {
		if v.Fault == nil || v.Fault.Command != checks[i] {
			count.Failed = 0 // the check allows for those
		}
		all[checks[i]] = count
	}
	return all
}

// fewer is the fault of the first check that passes fewer tests than ran before.
func fewer(checks []run.Check, before, now counts) *run.Fault {
	for _, check := range checks {
		if was, is := before[check], now[check]; !was.Unknown && !is.Unknown && is.Passed < was.Ran() {
			failure := fmt.Sprintf("passed %d tests, where %d ran before", is.Passed, was.Ran())
			return &run.Fault{Code: run.CheckFailed, Command: check, Result: run.CommandResult{Failure: failure}}
		}
	}
	return nil
}

// countsOn runs those of the checks on a commit that the queue has not seen run on the same files.
func (b *branch) countsOn(ctx context.Context, commit string, checks []run.Check) (counts, error) {
	tree, err := b.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	all := counts{}
	var missing []run.Check
	for _, check := range checks {
		if count, known := b.knownCount(tree, check); known {
			all[check] = count
		} else {
			missing = append(missing, check)
		}
	}
	for len(missing) > 0 { // a check that fails ends the run
		b.Report.Activity("counting the tests without this work")
		verdict, err := b.runChecks(ctx, commit, missing)
		if err != nil || len(verdict.Counts) == 0 {
			return all, err
		}
		maps.Copy(all, b.rememberCounts(tree, missing, verdict))
		missing = missing[len(verdict.Counts):]
	}
	return all, nil
}

// knownCount is that of the guard's machine. Another's will do while no machine has run more tests on the integration branch,
// which for the daemon's own must be known: it then hides the loss of no test that has run.
func (b *branch) knownCount(tree string, check run.Check) (_ guard.Count, known bool) {
	q, machine := b.queue(), b.onlyMachine()
	if b.afresh {
		return guard.Count{}, false
	} else if count, known := q.counts[b.countKey(tree, check, machine)]; known {
		return count, true
	}
	last := q.lastRan[check]
	if _, seen := last[""]; machine == "" && !seen {
		return guard.Count{}, false
	}
	most := slices.Max(append(slices.Collect(maps.Values(last)), 0))
	for other := range last {
		if count, known := q.counts[b.countKey(tree, check, other)]; known && !count.Unknown && !count.None && count.Ran() >= most {
			q.borrowed = true
			return count, true
		}
	}
	return guard.Count{}, false
}

// noteRan is for a tree that merges.
func (b *branch) noteRan(tree string, checks []run.Check, machine string) {
	q := b.queue()
	if q.lastRan == nil || len(q.lastRan) > maxCounts {
		q.lastRan = map[run.Check]map[string]int{}
	}
	for _, check := range checks {
		q.lastRan[check] = remember(q.lastRan[check], machine, q.counts[b.countKey(tree, check, machine)].Ran())
	}
}

func (b *branch) rememberCounts(tree string, checks []run.Check, v node.Verdict) counts {
	q, all := b.queue(), countsOf(v, checks)
	if q.counts == nil || len(q.counts) > maxCounts {
		q.counts = map[string]guard.Count{}
	}
	for check, count := range all {
		if v.Fault == nil || v.Fault.Command != check { // a failure may have come before the tests, and not last
			q.counts[b.countKey(tree, check, v.Machine)] = count
		}
	}
	return all
}

func (b *branch) countKey(tree string, check run.Check, machine string) string {
	return run.Digest(tree, check.Command, check.Dir, b.Rules.Setup, b.Node.Key(), machine)
}
