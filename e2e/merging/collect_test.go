package merging

import (
	"testing"

	"troupe/e2e/rig"
)

func TestABranchThatTroupeWillRemoveDoesNotCountAsKeepingWork(t *testing.T) {
	r := rig.Shared(t)
	branch := merged(r, "tried", "echo >tried").Merge.Branch
	r.Troupe("run", "--worktree", does(r, "true").Brief).Exits(0)
	sh(r, "git merge -q "+branch+"; troupe list; git reset -q --hard ORIG_HEAD; troupe gc")
	rig.Contains(t, r.Git("log", "--all", "--name-only"), "\ntried")
}
