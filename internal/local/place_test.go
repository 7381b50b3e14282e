package local

import (
	"testing"

	"troupe/internal/run"
)

func TestALeadHasTheWorkersModelUnlessItHasItsOwn(t *testing.T) {
	for _, c := range []struct{ flag, team, workers, want string }{
		{"", "", "", ""}, {"", "", "local/x", "local"}, {"", "team/x", "local/x", "team"}, {"flag/x", "team/x", "local/x", "flag"},
	} {
		var e Environment
		e.cfg.Model, e.cfg.Team.Model = c.workers, c.team
		var r run.Run
		r.Kind, r.ModelSpec = run.KindLead, c.flag
		if got, err := e.choiceOf(&r); err != nil || got.Provider != c.want {
			t.Errorf("%+v: got %q, %v", c, got.Provider, err)
		}
	}
}
