package faults

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestARetryThatIsRepeatedActsOnce(t *testing.T) {
	r := rig.Shared(t)
	r.Troupe("run", "--label", "a", r.Actor(scripted.GiveUp("No."), scripted.GiveUp("Still no.")).Brief).Exits(1)
	r.Troupe("run", "--label", "b", "--after", "a", "Never read.").Exits(1)
	request := map[string]any{"requestId": r.Dir, "run": "a"}
	dialRaw(r).attach().call("retry", request)
	b := r.Outcome("b")

	rig.Contains(t, dialRaw(r).attach().call("retry", request), r.Outcome("a").RunID, b.RunID)
	rig.Equal(t, "runs", len(rig.Decode[[]run.Run](r.Troupe("list", "--all", "--json"))), 4)
}
