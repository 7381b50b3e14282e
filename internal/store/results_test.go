package store

import (
	"fmt"
	"testing"
	"time"

	"troupe/internal/run"
)

func TestWhatBecameOfTasksOutlivesTheirRuns(t *testing.T) {
	s, cost := fresh(t), run.Usage{Input: 3, Cached: 2, Output: 1}.Costing(run.Dollar)
	for _, id := range []string{"landed", "dropped", "repaired", "in-place"} {
		a := admission(id)
		if id != "in-place" {
			a.Run.Merge = &run.MergeSpec{}
		}
		attempt := start(t, s, a)
		must(t, s.Append(attempt, run.Entry{Kind: run.EntryUsage, Usage: cost}))
		merge := Merge{Run: id, Worker: a.Run.Worker, State: Landed}
		switch id {
		case "dropped":
			merge.State = Dropped
		case "repaired":
			must(t, s.quick.exec(`UPDATE texts SET progress = '{"repairs":1}' WHERE run = ?`, id))
		}
		must(t, s.SaveIntegration(Integration{ID: "b", Merges: []Merge{merge}}))
		must(t, s.End(attempt, completed))
		must(t, s.MarkRead("d", []run.Receipt{run.Receipt(id + ":completed")}))
	}
	expect := func(when string, since time.Time, want string) {
		tasks, err := s.TasksSince(Day(since))
		must(t, err)
		got := map[string]string{}
		for _, task := range tasks {
			got[string(task.Result)] += task.Usage.Cost()
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", when, got, want)
		}
	}
	const want = "map[dropped:$1.00 firstTry:$1.00 repaired:$1.00]"
	yesterday, tomorrow := time.Now().AddDate(0, 0, -1), time.Now().AddDate(0, 0, 1)
	expect("before pruning", yesterday, want)
	expect("too early", tomorrow, "map[]")

	prunable, err := s.Prunable(tomorrow)
	if err != nil || len(prunable) != 4 {
		t.Fatalf("%d can be pruned (%v)", len(prunable), err)
	}
	for _, r := range prunable {
		_, err := s.Prune(r, tomorrow)
		must(t, err)
	}
	expect("after pruning", yesterday, want)
	expect("too early, and pruned", tomorrow, "map[]")
}
