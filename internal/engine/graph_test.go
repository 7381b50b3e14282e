package engine

import (
	"slices"
	"strconv"
	"testing"

	"troupe/internal/run"
)

// chain is a first run, and as many as may be live that each wait for the two before.
func chain(first run.State) []run.Run {
	runs := []run.Run{{ID: "0", State: first}}
	for i := 1; i < maxLive; i++ {
		r := run.Run{ID: strconv.Itoa(i), State: run.Queued, Phase: run.PhaseBlocked}
		r.After = slices.Compact([]string{strconv.Itoa(i - 1), strconv.Itoa(max(0, i-2))})
		runs = append(runs, r)
	}
	return runs
}

// The engine has no store, so a read of it would panic.
func TestAChainIsDescribedFromItsOwnRuns(t *testing.T) {
	for first, stuck := range map[run.State]bool{run.Running: false, run.NeedInput: true, run.Interrupted: true} {
		for _, l := range (&Engine{}).Describe(chain(first))[1:] {
			if l.NeedsDirector != stuck || len(l.WaitsFor) != len(l.After) {
				t.Fatalf("behind a run that is %s, run %s waits for %v, and NeedsDirector is %t", first, l.ID, l.WaitsFor, l.NeedsDirector)
			}
		}
	}
}

func TestEachRunOfAChainIsVisitedOnce(t *testing.T) {
	runs, visits := chain(run.Running), 0
	search := (&Engine{}).newGraph(runs).anyUpstream(func(run.Run) bool { visits++; return false })
	for _, r := range slices.Backward(runs) {
		search(r.After)
	}
	if visits != len(runs)-1 {
		t.Errorf("%d visits to %d runs", visits, len(runs))
	}
}

func TestAnEndWakesOnlyThoseWhoWaitForIt(t *testing.T) {
	var e endings
	both, stopBoth := e.watch([]string{"a", "b", "a"})
	other, stopOther := e.watch([]string{"c"})
	e.fire("b")
	e.fire("a")
	if len(both) != 1 || len(other) != 0 {
		t.Errorf("woken: %d of those that wait, and %d of the others", len(both), len(other))
	}
	stopBoth()
	if stopOther(); len(e.watchers) > 0 {
		t.Errorf("still watched: %v", e.watchers)
	}
}
