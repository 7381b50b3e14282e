package merging

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/scripted"
)

func TestARetryBringsBackWhatFailedBecauseOfARun(t *testing.T) {
	r := rig.Shared(t)
	a := r.Actor(scripted.Bash("echo a >a"), scripted.GiveUp("No."), scripted.Say("Done after all."))
	b, c := does(r, "cat a >b"), does(r, "cat b >c")
	r.Troupe("run", "--worktree", "--label", "a", a.Brief).Exits(1).Warns("troupe retry ")
	r.Troupe("run", "--label", "b", "--after", "a", b.Brief).Exits(1).Prints("dependency_failed")
	r.Troupe("run", "--label", "c", "--after", "b", "--after", "a", c.Brief).Exits(1)
	r.Troupe("retry", "c").Exits(1).Warns("it waits for b", "retry that one")

	var order []string
	for _, started := range rig.Decode[api.Retried](r.Troupe("retry", "a", "--json").Exits(0)).Started {
		order = append(order, started.Label+":"+string(started.Retry))
	}
	rig.Equal(t, "the new runs", strings.Join(order, " "), "a:go-on b:brief c:brief")
	rig.Equal(t, "the last one's work", r.Git("show", r.Outcome("c").Merge.Commit+":c"), "a")
	rig.Contains(t, a.Last().Since(), "`gave_up`", "go on")
	rig.Equal(t, "copies of the brief", a.Last().Count(a.Brief), 1)
	rig.Equal(t, "the result that b got", b.Last().Has("Done after all."), true)
	r.Troupe("retry", "a").Exits(1).Warns("has completed")
	r.Troupe("retry", "--failed").Exits(0).Prints("nothing to retry")
}

func TestFinishedWorkIsCheckedAgainWithNoModel(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "check: test -e made\nrepairs: 0\n")
	w := does(r, "echo >a")
	r.Troupe("run", "--label", "w", w.Brief).Exits(1).Prints("check_failed")
	r.Troupe("retry", "w").Exits(0).Prints("w is checked again")
	r.Troupe("wait", "w").Exits(1).Prints("check_failed")

	r.Write(".troupe.yaml", "check: test -e made\nsetup: touch made\n")
	r.Troupe("retry", "--failed").Exits(0).Prints("w is checked again")
	r.Troupe("wait", "w").Exits(0).Prints("Done as asked.", "changed: a\n", "check passed")
	rig.Equal(t, "model requests", len(w.Requests()), 2)
}

func TestARetryDoesNotAcceptHeldWork(t *testing.T) {
	r := rig.Shared(t)
	adder(r)
	w := does(r, multiply, "true")
	r.Troupe("run", "--label", "w", w.Brief).Exits(3)
	r.Troupe("retry", "w").Exits(1).Warns("does not accept")
	r.Troupe("kill", "w").Exits(0)
	r.Troupe("retry", "w").Exits(0)
	r.Troupe("wait", "w").Exits(3).Prints("The work is held", "Done as asked.")
	r.Troupe("answer", "w", "--accept").Exits(0)
	r.Troupe("wait", "w").Exits(0).Prints("Done as asked.", "check passed")
	rig.Equal(t, "model requests", len(w.Requests()), 4)
}
