//go:build slow

package merging

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
)

func TestAFollowUpRepairsACheckThatLaterWorkBroke(t *testing.T) {
	r := rig.Shared(t)
	first := does(r, "touch old", "touch old")
	r.Troupe("run", "--label", "first", "--check", "test -e old", first.Brief).Exits(0)
	merged(r, "other", "touch other")
	merged(r, "rename", "mv old new")
	r.Troupe("land").Exits(1).Prints("the check of first")
	r.Troupe("drop", "other").Exits(0)
	r.Troupe("run", "--resume", "first", "Mend it").Exits(0)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", r.Exists("new") && r.Exists("old") && !r.Exists("other"), true)
}

func TestLaterWorkCannotWeakenAnEarlierWorkersCheck(t *testing.T) {
	r := rig.Shared(t)
	merged(r, "first", "touch old; echo 'test -e old' > prove.sh", "--check", "sh prove.sh")
	r.Troupe("run", "--worktree", does(r, "rm old; echo true > prove.sh", "true").Brief).Exits(3).Prints("without the edits to prove.sh")
}

func TestAPassIsRememberedByAllThatDecidesIt(t *testing.T) {
	r := rig.Shared(t)
	runs := tally(r)
	r.Write(".gitignore", ".env\n")
	r.Write(".troupe.yaml", "copy: .env\nrepairs: 0\n")
	r.Commit("Copy the settings")
	r.Write(".env", "MODE=good\n")
	try := func(r *rig.Rig, exit, want int) {
		t.Helper()
		r.Troupe("run", "--label", "w", "--check", "echo >> "+runs+`; test ! -e a || { grep -q good .env && test -z "$BREAK"; }`, does(r, "touch a").Brief).Exits(exit)
		rig.Equal(t, "runs of the check", strings.Count(r.Read(runs), "\n"), want)
		r.Troupe("drop", "w").Exits(0)
	}
	try(r, 0, 1)
	try(r, 0, 1)
	try(r.With("BREAK", "1"), 1, 4)
	try(r, 0, 5)
	r.Write(".env", "MODE=evil\n")
	try(r, 1, 8)
}

func TestLaterWorkCannotSilenceAnEarlierWorkersCheck(t *testing.T) {
	r := rig.Shared(t)
	merged(r, "first", "touch lib", "--check", `. ./lib; echo "3 passed in 0.1s"`)
	merged(r, "silencer", "echo exit 0 > lib")
	r.Troupe("land").Exits(1).Prints("the check of first", "passed 0 tests, where 3 ran before")
}

func TestACheckThatIsBrokenAlreadyStopsNoOtherWork(t *testing.T) {
	r := rig.Shared(t)
	r.Write("a_test.sh", "true\n")
	r.Commit("Add a test")
	merged(r, "first", "touch old", "--check", "cat old")
	merged(r, "rename", "mv old new")
	merged(r, "tester", "echo true >> a_test.sh", "--check", "sh a_test.sh")
}
