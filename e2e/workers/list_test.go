package workers

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAListOnATerminalIsATable(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor()
	id := r.Spawn("--label", strings.Repeat("a", 30), w.Brief)
	turn := w.Next()
	terminal := r.Terminal("list")
	terminal.Screen.Await("running")
	rig.Contains(t, terminal.Screen.String(), "LABEL", id[:8], " "+strings.Repeat("a", 23)+"…")
	terminal.Wait().Exits(0)
	turn.Reply(scripted.Say("Done."))
	r.Troupe("wait", id).Exits(0)
}
