package directors

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestARetryKeepsAWorkerWithItsDirector(t *testing.T) {
	r := rig.Shared(t)
	c := startMCP(r, "")
	outcome := func() string { return c.response(c.start("dsh_wait", nil)).Text }
	w := r.Actor(scripted.GiveUp("No."), scripted.GiveUp("Still no."), scripted.Say("Yes."))
	c.call("dsh_spawn", object{"task": w.Brief, "label": "w"})
	rig.Contains(t, outcome(), "gave_up")
	rig.Contains(t, c.call("dsh_spawn", object{"label": "w"}), "needs task")

	rig.Contains(t, c.call("dsh_spawn", object{"resumeFromRunId": "w"}), "w goes on")
	r.Troupe("wait", "w").Exits(1).Prints("Still no.")
	rig.Contains(t, outcome(), "Still no.")

	r.Troupe("retry", "--failed").Exits(0).Prints("nothing to retry", "w: another director's")
	r.Troupe("retry", "w").Exits(0)
	rig.Contains(t, outcome(), "⟨w⟩ finished: Yes.")
}
