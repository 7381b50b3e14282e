package merging

import (
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
)

// withRemote gives the project an origin that has its main branch.
func withRemote(r *rig.Rig) *rig.Rig {
	dir := filepath.Join(r.T.TempDir(), "origin.git")
	r.Git("clone", "-q", "--bare", ".", dir)
	r.Git("remote", "add", "origin", dir)
	return r.In(dir)
}

func TestOnlyTheUserPushesAndNeverByForce(t *testing.T) {
	r := rig.Shared(t)
	origin := withRemote(r)
	r.Git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
	merged(r, "a", "echo >a", "--branch", "fix")
	w := does(r, "echo >b; troupe land --pr a")
	r.Troupe("run", "--worktree", "--label", "b", w.Brief).Exits(0)
	rig.Contains(t, w.Last().LastResult(), "error [", "worker")
	r.Troupe("land", "--pr", "b").Exits(1).Warns("the default branch of origin", "--branch")
	r.Troupe("land", "--pr", "--squash").Exits(2)
	rig.Equal(t, "what has moved", filesOn(r, "main")+" "+origin.Git("branch", "--format=%(refname:short)"), "README.md main")

	r.Troupe("land", "--pr", "a").Exits(0).Prints("pushed "+r.Git("rev-parse", "fix")+" to fix on origin", "no pull request was opened")
	rig.Equal(t, "what was pushed", origin.Git("rev-parse", "fix"), r.Git("rev-parse", "fix"))

	sh(origin, `git update-ref refs/heads/fix $(git commit-tree -p fix -m Theirs fix^{tree})`)
	merged(r, "c", "echo >c", "--branch", "fix")
	r.Troupe("land", "--pr", "c").Exits(1).Prints("landed ").Warns("push_failed", "never forces", "git pull --rebase origin fix")
	rig.Equal(t, "their commit", origin.Git("log", "-1", "--format=%s", "fix"), "Theirs")
	sh(r, "git switch -q fix; git pull -q --rebase origin fix")
	r.Troupe("land", "--pr", "c").Exits(0).Prints("pushed ")
	rig.Equal(t, "the history", origin.Git("log", "--format=%s", "fix"), "Update c\nTheirs\nUpdate a\nStart")

	r.Git("config", "core.hooksPath", "hooks")
	merged(r, "d", "mkdir hooks; printf '#!/bin/sh\\ntouch ran' | tee hooks/pre-push >hooks/reference-transaction; chmod +x hooks/*")
	r.Troupe("land", "--pr").Exits(0).Prints("your pre-push hook was not run")
	rig.Equal(t, "the worker's hook ran", r.Exists("ran"), false)
	r.Troupe("drop", "b").Exits(0)
	r.Troupe("land", "--pr").Exits(1).Warns("name its run")
}
