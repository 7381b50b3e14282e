package merge

import (
	"context"
	"fmt"
	"slices"
	"time"

	"troupe/internal/node"
	"troupe/internal/run"
)

// Several candidates together get slowFactor times as long as the checks have ever taken to pass, and at least leastPatience.
// So the one that hangs is found without a whole timeout for each half.
const (
	slowFactor    = 4
	leastPatience = 10 * time.Second
)

// failure is a red verdict, which is sure once it has been run again.
type failure struct {
	node.Verdict
	sure bool
}

// stacking is some of a batch, each on the other.
type stacking struct {
	entries      []*entry
	commit, tree string
	checks       []run.Check
}

func (s stacking) alone() bool { return len(s.entries) == 1 }
func (s stacking) key() string { return fmt.Sprint(s.tree, s.checks) }

// judge runs the checks and the guard. With sure set, a failure counts only if it repeats, or is one that the tip is known to have.
func (r *round) judge(ctx context.Context, s stacking, sure bool) (g guarded, slow bool, err error) {
	key := s.key()
	earlier, failedBefore := r.red[key]
	verdict := earlier.Verdict
	if !failedBefore {
		if verdict, slow, err = r.runInTime(ctx, s, sure); slow {
			return g, true, nil
		} else if verdict.Fault != nil && sure { // what follows a failure can begin while that is confirmed
			r.red[key] = failure{Verdict: verdict}
			r.lookAhead(ctx, s)
			delete(r.red, key)
		}
	}
	if err == nil && sure && !earlier.sure && !r.tipHas(verdict.Fault) {
		verdict, err = r.runAgain(ctx, s.commit, s.checks, verdict)
	}
	if verdict.Fault != nil {
		r.red[key] = failure{verdict, sure || earlier.sure}
	}
	if err != nil || verdict.Fault != nil {
		return guarded{fault: verdict.Fault}, false, err
	}
	g, err = r.guardOnOneMachine(ctx, s.commit, s.checks, verdict, func(b *branch, passed node.Verdict) (guarded, error) { return b.guardStack(ctx, s, passed) })
	return g, false, err
}

func (b *branch) guardStack(ctx context.Context, s stacking, passed node.Verdict) (g guarded, err error) {
	if b.rememberCounts(s.tree, s.checks, passed); s.entries[0].Tests != nil {
		g.fault, err = b.checkFirstTests(ctx, *s.entries[0].Tests, s.commit, s.checks, passed)
	}
	if err != nil || g.fault != nil || b.Rules.EditTests {
		return g, err
	}
	if g, err = b.checkGuard(ctx, b.tip(), s.commit, s.checks, passed); err == nil && g.fault == nil {
		g.fault, err = b.checkEarlierEdits(ctx, b.stored.Merges, s.commit, s.checks, passed)
	}
	return g, err
}

// runInTime is the first run of the checks. A run that it cuts short as slow is no verdict on anyone.
func (r *round) runInTime(ctx context.Context, s stacking, sure bool) (verdict node.Verdict, slow bool, err error) {
	hurried, q := *r.branch, r.queue()
	if !sure {
		hurried.steers = r.steersBy()
	}
	switch {
	case s.alone() || q.redTip != nil && q.redTip.fault.Result.Final:
	case len(s.checks) == 0 || slices.ContainsFunc(s.checks, q.isUntimed):
		hurried.Rules.Limit /= slowFactor
	default:
		hurried.Rules.Limit = min(r.Rules.Limit, max(slowFactor*q.longestOf(s.checks), min(leastPatience, r.Rules.Limit/slowFactor)))
	}
	verdict, err = hurried.runOnce(ctx, s.commit, s.checks)
	return verdict, err == nil && verdict.Fault != nil && verdict.Fault.Result.Final && hurried.Rules.Limit < r.Rules.Limit, err
}

func (q *queue) notePass(checks []run.Check, took time.Duration) {
	if q.longest == nil || len(q.longest) > maxPasses {
		q.longest = map[run.Check]time.Duration{}
	}
	for _, check := range checks {
		q.longest[check] = max(q.longest[check], took, time.Nanosecond)
	}
}

func (q *queue) isUntimed(check run.Check) bool { return q.longest[check] == 0 }

func (q *queue) longestOf(checks []run.Check) (longest time.Duration) {
	for _, check := range checks {
		longest = max(longest, q.longest[check])
	}
	return longest
}
