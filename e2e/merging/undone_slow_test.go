//go:build slow

package merging

import (
	"testing"

	"troupe/e2e/rig"
)

func TestEveryWayOfUndoingAMergeCounts(t *testing.T) {
	const reset = "; git reset -q --hard $START"
	for script, want := range map[string]string{
		`git merge -q --no-ff --no-edit $B` + reset:                                    "README.md",
		`git merge -q --squash $B; git commit -qm Squashed` + reset:                    "README.md",
		`git cherry-pick -x $B~ $B` + reset + `; git commit -q --allow-empty -m Later`: "README.md",
		`git merge -q $B~` + reset:                                                     "README.md b",
		`git cherry-pick $B` + reset:                                                   "README.md a",
		`git merge -q $B; git reset -q --hard HEAD~`:                                   "README.md a",
		`git branch -f $B main`:                                                        "README.md",
		`echo mine >a; git add a; git commit -qm Mine` + reset:                         "README.md a b",
	} {
		t.Run(script, func(t *testing.T) { landsAfter(t, script, want) })
	}
}

func TestWorkThatIsDoneAgainAfterAResetLands(t *testing.T) {
	r := rig.Shared(t)
	sh(r, "git merge -q "+merged(r, "a", "echo >a").Merge.Branch+"; git reset -q --hard HEAD~")
	merged(r, "again", "echo >a")
	r.Troupe("land").Exits(0).Prints("worker: again")
}
