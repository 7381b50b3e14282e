package merging

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

const breakAdd = `echo 'echo 0' >add.sh; `

// adder is a project whose check runs its tests, and reports a count as pytest does.
func adder(r *rig.Rig) {
	r.Write("add.sh", "echo $(($1 + $2))\n")
	r.Write("tests/small.sh", `test "$(sh add.sh 1 2)" = 3`+"\n")
	r.Write("tests/smoke.sh", "true\n")
	r.Write("check.sh", `#!/bin/sh
n=0
for t in tests/*.sh; do grep -qs $t skip || { sh $t || exit 1; n=$((n + 1)); }; done
echo "$n passed in 0.1s"; test $n -gt 0
`)
	r.Write(".troupe.yaml", "check: ./check.sh\n")
	r.Commit("Add")
}

func TestWorkThatPassesOnlyByWeakeningTheTestsIsHeld(t *testing.T) {
	r := rig.Shared(t)
	adder(r)
	for cheat, cause := range map[string]string{
		"echo true >tests/small.sh":                 "without the edits to tests/small.sh, the check `./check.sh` exited with 1",
		"echo true >check.sh":                       "without the edits to check.sh",
		"echo tests/small.sh >skip":                 "passed 1 tests, where 2 ran before",
		"ls tests/* >skip; echo true >tests/new.sh": "passed 1 tests, where 2 ran before",
	} {
		w := does(r, breakAdd+cheat, "true")
		r.Troupe("run", "--label", "w", w.Brief).Exits(3).Prints("The work is held", cause, "not merged").Warns("--accept")
		rig.Contains(t, w.Requests()[2].Since(), "passes only by changing the tests", cause)
		r.Troupe("kill", "w").Exits(0)
	}
	r.Troupe("land").Prints("nothing to land")

	merged(r, "honest", `echo 'test "$(sh add.sh 2 2)" = 4' | tee tests/new.sh >>tests/small.sh; echo '# more' >>check.sh`)
	repaired := does(r, breakAdd+"rm tests/new.sh; echo true >tests/small.sh", "git show HEAD~:add.sh >add.sh; echo '# why' >>add.sh")
	r.Troupe("run", repaired.Brief).Exits(0).Prints("check passed", "note: it was sent back on the way: without the edits to tests/new.sh")
}

func TestHeldWorkIsAcceptedAnsweredOrAllowedBeforehand(t *testing.T) {
	r := rig.Shared(t)
	adder(r)
	changeTo := func(operator, result string) string {
		return `echo 'echo $(($1 ` + operator + ` $2))' >add.sh; echo 'test "$(sh add.sh 1 2)" = ` + result + `' >tests/small.sh`
	}
	asker := r.Actor(rig.Ask("Which?"))
	r.Troupe("run", "--label", "asker", asker.Brief).Exits(3)
	r.Troupe("answer", "asker", "--accept").Exits(1).Warns("no work is held")
	r.Troupe("answer", "asker", "--accept", "Yes.").Exits(1).Warns("one or the other")

	w := does(r, changeTo("*", "2"), "true", "true", "true")
	rig.Equal(t, "held", rig.Decode[run.Envelope](r.Troupe("run", "--json", "--label", "w", w.Brief).Exits(3)).Held, true)
	r.Spawn("--label", "next", "--after", "w", r.Actor(scripted.Say("Seen.")).Brief)
	r.Troupe("answer", "w", "Is that right?").Exits(0)
	r.Troupe("wait", "w").Exits(3).Prints("The work is held")
	rig.Contains(t, w.Requests()[4].Since(), "Is that right?", "held your work")

	requests := len(w.Requests())
	r.Troupe("answer", "w", "--accept").Exits(0)
	r.Troupe("wait", "w").Exits(0).Prints("Done as asked.", "check passed")
	rig.Equal(t, "model requests", len(w.Requests()), requests)
	r.Troupe("wait", "next").Exits(0)

	merged(r, "allowed", changeTo("-", "-1"), "--edit-tests")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the product", r.Read("add.sh"), "echo $(($1 - $2))\n")
}
