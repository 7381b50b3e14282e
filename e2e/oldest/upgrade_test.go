//go:build slow

package oldest

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestASessionOutlivesAnUpgradeOfTheUsersDSH(t *testing.T) {
	r := rig.Own(t).OldestDSH()
	w := r.Actor(scripted.Bash("echo before the upgrade"), scripted.Say("first"), scripted.Say("second"))
	r.Troupe("run", "--label", "w", w.Brief).Exits(0)
	r.Troupe("daemon", "stop").Exits(0)
	r.UserDSH().Troupe("run", "--resume", "w", "Go on.").Exits(0).Prints("second")
	rig.Contains(t, w.Last().LastResult(), "before the upgrade")
}
