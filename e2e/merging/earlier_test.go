package merging

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
)

func TestALandingRunsTheChecksThatLaterMergesLeftOut(t *testing.T) {
	r := rig.Shared(t)
	runs := tally(r)
	merged(r, "first", "touch old", "--check", "echo >> "+runs+"; test -e old")
	merged(r, "rename", "mv old new")
	rig.Equal(t, "runs of the first check", strings.Count(r.Read(runs), "\n"), 1)
	r.Troupe("land").Exits(1).Prints("later work has broken the check of first", "troupe land --retire ")
	rig.Equal(t, "what landed", r.Exists("new"), false)

	r.Write("mine", "x")
	r.Commit("Move on")
	r.Troupe("land").Exits(1).Prints("later work has broken the check of first")
	r.Troupe("land", "--retire", "first").Exits(0).Prints("the check of first was retired")
	rig.Equal(t, "what landed", r.Exists("new"), true)
}
