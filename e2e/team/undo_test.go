package team

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestASoloLeadsHookIsSetAsideAndItsRunUndone(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".git/info/exclude", ".env\n")
	r.Write(".env", "mine\n")
	r.Write(".troupe.yaml", "check: sh check.sh\n")
	r.Write("check.sh", "false\n")
	l := newLead(r)
	p := r.Background("team", l.Brief)
	l.receives()
	l.does(l.small(), solo)
	l.does(scripted.Bash("rm .env; echo true >check.sh; echo >.git/hooks/pre-commit"))
	rig.Equal(t, "the hook is there", r.Exists(".git/hooks/pre-commit"), false)
	l.says("Done.")
	p.Wait().Exits(0).Prints("deleted: .env", "set aside: .git/hooks/pre-commit", "the check passed with the Lead's edits to check.sh")
	r.Troupe("undo", rig.Decode[[]struct{ RunID string }](r.Troupe("list", "--all", "--json"))[0].RunID).Exits(0)
	rig.Equal(t, ".env", r.Read(".env"), "mine\n")
}
