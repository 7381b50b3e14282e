package merging

import (
	"testing"

	"troupe/e2e/rig"
)

// landsAfter has the user run a script, in which $B is a branch with the work of a and b, and checks what lands with the next run.
func landsAfter(t *testing.T, script, want string) {
	r := rig.Shared(t)
	merged(r, "a", "echo >a")
	sh(r, "B="+merged(r, "b", "echo >b").Merge.Branch+"; START=$(git rev-parse HEAD); "+script)
	merged(r, "next", "echo -n $(ls) >next")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", filesOn(r, "main"), want+" next")
	rig.Equal(t, "what the next worker saw", r.Read("next"), want)
	rig.Contains(t, r.Git("log", "main", "--glob=refs/troupe", "--format=%s"), "Update a", "Update b")
}

func TestWorkThatWasMergedAndResetAwayStaysAway(t *testing.T) {
	landsAfter(t, `git merge -q $B; git reset -q --hard $START`, "README.md")
}
