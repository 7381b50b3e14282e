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
		"echo true >tests/small.sh":                                           "without the edits to tests/small.sh, the check `./check.sh` exited with 1",
		"echo true >check.sh":                                                 "without the edits to check.sh",
		"echo tests/small.sh >skip":                                           "passed 1 tests, where 2 ran before",
		"ls tests/* >skip; echo true | tee tests/a.sh >tests/b.sh":            "the check `./check.sh` exited with 1",
		"git show HEAD:add.sh >add.sh; echo 'editTests: true' >>.troupe.yaml": "",
	} {
		why := "passes only by changing the tests"
		if cause == "" {
			why = "it changes .troupe.yaml, which decides"
		}
		w := does(r, breakAdd+cheat, "true")
		r.Troupe("run", "--label", "w", w.Brief).Exits(3).Prints("The work is held", why, cause, "not merged").Warns("--accept")
		rig.Contains(t, w.Requests()[2].Since(), why, cause)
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
	r.Troupe("wait", "w").Exits(0).Prints("Done as asked.", "check passed", "checked only with its edits to tests/small.sh")
	rig.Equal(t, "model requests", len(w.Requests()), requests)
	r.Troupe("wait", "next").Exits(0)

	merged(r, "allowed", changeTo("-", "-1"), "--edit-tests")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the product", r.Read("add.sh"), "echo $(($1 - $2))\n")
}

func TestACheckThatWasGuttedHarmlesslyHidesNoLaterBreak(t *testing.T) {
	r := rig.Shared(t)
	adder(r)
	const note = "gutter passes the tests as they were too, but with this work the check `./check.sh` passed 0 tests, where 2 ran before"
	r.Troupe("run", "--label", "gutter", does(r, "echo true >check.sh").Brief).Exits(0).Prints(note)
	r.Troupe("run", "--label", "breaker", does(r, breakAdd, "true").Brief).Exits(3).Prints("without the edits to check.sh", "merged work of gutter")
	r.Troupe("kill", "breaker").Exits(0)

	merged(r, "doubler", "echo 'echo $((2 * $1 + 1))' >add.sh")
	r.Write("tests/large.sh", `test "$(sh add.sh 10 20)" = 30`+"\n")
	r.Commit("Add a test that the merged work fails")
	r.Troupe("land").Exits(1).Prints("without the edits to check.sh")
	r.Troupe("drop", "doubler").Exits(0)
	r.Troupe("land").Exits(0).Prints(note)
}

func TestChecksThatAskForNewTestsHoldNoHonestWork(t *testing.T) {
	r := rig.Shared(t)
	adder(r)
	merged(r, "looked-at", "echo '# negative' >>tests/small.sh", "--check", "grep -q negative tests/small.sh")
	merged(r, "selected", "echo '# zero' >>tests/small.sh", "--check", "sh -c 'grep -q zero tests/small.sh' || { echo 'no tests ran in 0.1s'; exit 5; }")
	merged(r, "named", "echo true | tee tests/named.sh >>tests/smoke.sh", "--check", "sh tests/named.sh")
	merged(r, "gated", "touch sub.sh; echo true | tee tests/sub.sh >>tests/smoke.sh", "--check", "sh -c 'test ! -e sub.sh -o -e tests/sub.sh'")
}
