package merging

import (
	"fmt"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAFlakeMergesAfterTwoMorePassesAndATimeoutIsNotRunAgain(t *testing.T) {
	r := rig.Shared(t)
	runs := tally(r)
	r.Write(".troupe.yaml", fmt.Sprintf("check: echo >>%[1]s; test $(($(wc -l <%[1]s) %% 3)) != 1\n", runs))
	r.Commit("Configure")
	for i, file := range []string{"a", "b"} {
		r.Troupe("run", does(r, "echo >"+file).Brief).Exits(0).Prints("check passed", "then passed twice", fmt.Sprint("flake number ", i+1))
		rig.Equal(t, "runs of the check", len(r.Read(runs)), 3*(i+1))
	}
	r.Troupe("land").Exits(0)

	hangs := tally(r)
	r.Write(".troupe.yaml", "checkTimeout: 3s\nrepairs: 0\ncheck: test ! -e hang || { echo >>"+hangs+"; sleep 600; }\n")
	r.Troupe("run", does(r, "echo >hang").Brief).Exits(1).Prints("was stopped after 3s", "it passes without this work")
	rig.Equal(t, "timeouts", len(r.Read(hangs)), 1)
}

func TestARedBaseCostsNoRepairUnlessMendingItIsTheTask(t *testing.T) {
	r := rig.Shared(t)
	r.Write("sum", "0\n")
	r.Write(".troupe.yaml", "check: |\n  grep -qx 3 sum || { echo \"FAIL: got $(cat sum), in 0.${RANDOM}s\"; exit 1; }\n")
	r.Commit("Red")
	bystander := does(r, "echo >docs")
	r.Troupe("run", bystander.Brief).Exits(1).Prints("error [check_failed]: without this work the check", "no repair was spent", "FAIL: got 0")
	rig.Equal(t, "its requests", len(bystander.Requests()), 2)

	lazy := does(r, "echo >notes", "true", "true")
	r.Troupe("run", "--check", "grep -qx 3 sum", lazy.Brief).Exits(1).Prints("`grep -qx 3 sum` exited with 1, after 2 repairs; it also fails without this work")

	mender := does(r, "echo 2 >sum", "echo 3 >sum")
	r.Troupe("run", mender.Brief).Exits(0).Prints("check passed")
	rig.Contains(t, mender.Requests()[2].Since(), "FAIL: got 2", "fails without your work too")
}

func TestWorkersWhoAllTouchOneFileAllMergeInOneRepairEach(t *testing.T) {
	const count = 6
	r := rig.Shared(t)
	r.Write("CHANGELOG.md", "# Changes\n")
	r.Write(".troupe.yaml", "repairs: 1\n")
	r.Commit("Log")
	var workers []*rig.Actor
	var turns []rig.Turn
	for i := range count {
		w, turn := held(r, fmt.Sprint("w", i), fmt.Sprintf("echo line%d >>CHANGELOG.md", i))
		workers, turns = append(workers, w), append(turns, turn)
	}
	for i, turn := range turns {
		turn.Reply(scripted.Say("Done."))
		awaitLog(r, fmt.Sprint("w", i), []string{"completed", "sent back", "waiting for another worker's repair"}[min(i, 2)])
	}
	repair := func(w *rig.Actor, before func()) {
		w.Next().Reply(scripted.Bash(`sed -i.old '/^[<=>]/d' CHANGELOG.md; rm CHANGELOG.md.old`))
		turn := w.Next()
		before()
		turn.Reply(scripted.Say("Kept both."))
	}
	// A newcomer overtakes the first repair, which then takes its turn again without that counting.
	repair(workers[1], func() {
		merged(r, "newcomer", "{ head -1 CHANGELOG.md; echo line-new; tail -n +2 CHANGELOG.md; } >new; mv new CHANGELOG.md")
	})
	for _, w := range append(workers[2:], workers[1]) {
		repair(w, func() {})
	}
	for i := range count {
		r.Troupe("wait", fmt.Sprint("w", i)).Exits(0)
	}
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the lines", strings.Count(r.Read("CHANGELOG.md"), "line"), count+1)
}
