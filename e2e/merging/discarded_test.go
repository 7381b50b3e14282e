package merging

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestWorkThatTheUserThrewAwayStaysAwayUnderARef(t *testing.T) {
	for name, script := range map[string]string{
		"squashed and reverted":      `git merge -q --squash $B; git commit -qm Squashed; git revert --no-edit HEAD`,
		"cherry-picked and reverted": `git cherry-pick -x $B~ $B; git revert --no-edit HEAD HEAD~`,
		"its branch deleted":         `git branch -D $B`,
		"the user's name reused":     `git switch -q main; git branch -D feature; git switch -qc feature`,
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Shared(t)
			sh(r, `GIT_COMMITTER_DATE="$(($(date +%s) - 60)) +0000" git switch -qc feature`)
			merged(r, "a", "echo >a")
			sh(r, "B="+merged(r, "b", "echo >b").Merge.Branch+"; "+script)
			merged(r, "next", "ls >next")
			r.Troupe("land").Exits(0)
			rig.Equal(t, "what landed, and what the next worker saw", filesOn(r, "feature")+" "+r.Read("next"), "README.md next README.md\nnext\n")
			rig.Contains(t, r.Git("log", "--glob=refs/troupe", "--format=%s"), "Update a", "Update b")
		})
	}
}

func TestDeletingABranchDropsOnlyWhatIsThrownAway(t *testing.T) {
	r := rig.Shared(t)
	sh(r, `GIT_COMMITTER_DATE="$(($(date +%s) - 60)) +0000" git switch -qc feature; git commit -q --allow-empty -m Own`)
	merged(r, "a", "echo >a")
	branch := merged(r, "b", "echo >b").Merge.Branch
	sh(r, `at=$(git rev-parse HEAD); git switch -q main; git branch -D feature; git switch -qc feature $at; troupe list; git branch other`)
	r.Troupe("diff").Prints("2 files changed")
	sh(r, "git merge -q "+branch+"~; git branch -D "+branch)
	rig.Lacks(t, r.Troupe("wait", "b").Prints("dropped, as "+branch+" was deleted; the work is kept as refs/troupe/dropped/b-").Stdout, "merged:")
	rig.Lacks(t, r.Troupe("wait", "a").Prints("merged:").Stdout, "dropped")
}

func TestARunFailsWhenTheWorkThatItStartedFromIsDropped(t *testing.T) {
	r := rig.Shared(t)
	merged(r, "a", "echo a >a")
	_, turn := held(r, "running", "echo b >>a", "--after", "a")
	asking := r.Actor(scripted.Bash("echo >c"), rig.Ask("Go on?"), scripted.Say("Done."))
	r.Troupe("run", "--label", "asking", "--after", "a", asking.Brief).Exits(3)
	ref := strings.Fields(r.Troupe("drop", "a").Exits(0).Stdout)[3]
	turn.Reply(scripted.Say("Done."))
	r.Troupe("answer", "asking", "yes").Exits(0)
	for label, file := range map[string]string{"running": "a", "asking": "c"} {
		r.Troupe("wait", label).Exits(1).Prints("error [dependency_failed]", "the work of a, which has been dropped")
		rig.Contains(t, r.Git("diff", "--name-only", ref, r.Outcome(label).Kept), file)
	}
	rig.Lacks(t, r.Troupe("wait", "a").Prints("dropped; the work is kept as "+ref).Stdout, "merged:")
	r.Troupe("land").Prints("nothing to land")
}
