package merging

import (
	"testing"

	"troupe/e2e/rig"
)

func TestWorkThatIsSoughtInTheWrongPlaceIsPointedAt(t *testing.T) {
	r := rig.Shared(t)
	r.Troupe("run", "--label", "in-place", does(r, "echo >a").Brief).Exits(0)
	r.Troupe("diff").Exits(0).Prints("no changes").Warns("in-place has no worktree", "`troupe diff ")
	r.Troupe("logs", "in-plcae").Exits(1).Warns(`did you mean "in-place"?`)

	held(r, "elsewhere", "echo >b")
	r.Troupe("land").Exits(0).Prints("nothing to land").Warns("elsewhere has no merged work yet")
	r.Project().Troupe("logs", "elsewhere").Exits(1).Warns("one in " + r.Dir + " has")
	r.Troupe("kill", "elsewhere").Exits(0)
	r.Troupe("land").Exits(0).Warns("elsewhere did not complete")
}
