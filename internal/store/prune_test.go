package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"troupe/internal/run"
)

func TestOldLeadsGoWithTheirLogsAndStandings(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := Open(filepath.Join(t.TempDir(), "troupe.db"))
	must(err)
	defer s.Close()
	leads := []Lead{
		{Project: "a", Session: "superseded", State: "running"}, {Project: "a", Session: "done", State: "completed"},
		{Project: "b", Session: "with-a-run", State: "paused"}, {Project: "b", Session: "after-it", State: "completed"},
		{Project: "c", Session: "at-work", State: "running"},
	}
	for _, lead := range leads {
		must(s.KeepLead(lead, LeadLine{Kind: "note", Text: "x"}))
		must(s.KeepStanding("team:"+lead.Session, Standing{Decision: "team"}))
	}
	must(s.KeepStanding("dsh:done", Standing{Decision: "team"}))
	must(s.Admit(Admission{Request: "r", Run: run.Run{ID: "r", Worker: "r", Session: "s", Director: "team:with-a-run", State: run.Running}}))

	if gone, err := s.ForgetLeads("team:", time.Now().Add(-time.Hour)); err != nil || len(gone) > 0 {
		t.Fatalf("forgot the recent %v: %v", gone, err)
	}
	gone, err := s.ForgetLeads("team:", time.Now().Add(time.Hour))
	must(err)
	if !slices.Equal(gone, []string{"superseded", "done"}) {
		t.Errorf("forgot %v", gone)
	}
	for query, want := range map[string]string{
		`SELECT lead FROM lead_lines ORDER BY seq`:         "[with-a-run after-it at-work]",
		`SELECT director FROM standings ORDER BY director`: "[dsh:done team:after-it team:at-work team:with-a-run]",
	} {
		if got, err := all(s.readers, scanText, query); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v; want %s", query, got, err, want)
		}
	}
}
