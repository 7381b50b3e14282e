package store

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
)

func TestOldLeadsGoWithTheirLogsAndStates(t *testing.T) {
	s := fresh(t)
	for _, lead := range [][2]string{{"a", "superseded"}, {"a", "done"}, {"b", "with-a-run"}, {"b", "after-it"}, {"c", "at-work"}} {
		a := admission(lead[1])
		a.Run.Kind, a.Run.Project = run.KindLead, lead[0]
		attempt := start(t, s, a)
		must(t, s.SaveTeamState(a.Run.DirectorName(), api.TeamState{Decision: "team"}))
		if lead[1] != "at-work" {
			must(t, s.End(attempt, completed))
			must(t, s.MarkRead("d", []run.Receipt{run.Receipt(lead[1] + ":completed")}))
		}
	}
	must(t, s.SaveTeamState("dsh:session-done", api.TeamState{Decision: "team"}))
	worker := admission("worker")
	worker.Run.Director = "team:session-with-a-run"
	start(t, s, worker)

	prune := func(cutoff time.Time) (gone []string) {
		prunable, err := s.Prunable(cutoff)
		must(t, err)
		for _, r := range prunable {
			ids, err := s.Prune(r, cutoff)
			if gone = append(gone, ids...); !errors.Is(err, ErrStale) {
				must(t, err)
			}
		}
		return gone
	}
	if gone := prune(time.Now().Add(-time.Hour)); len(gone) > 0 {
		t.Fatalf("pruned the recent %v", gone)
	}
	if gone := prune(time.Now().Add(time.Hour)); !slices.Equal(gone, []string{"superseded", "done"}) {
		t.Errorf("pruned %v", gone)
	}
	for query, want := range map[string]string{
		`SELECT DISTINCT run FROM entries ORDER BY seq`: "[with-a-run after-it at-work worker]",
		`SELECT director FROM teams ORDER BY director`:  "[dsh:session-done team:session-after-it team:session-at-work team:session-with-a-run]",
	} {
		if got, err := all(s.readers, column[string], query); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", query, got, err, want)
		}
	}
}
