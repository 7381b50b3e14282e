//go:build slow

package faults

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestACrashInALandingOnABranchOrOfOneWorkerLandsItOnce(t *testing.T) {
	r := newTrap(rig.Own(t))
	a := r.Actor(scripted.Bash("echo 1 >a"), scripted.Say("Done."), scripted.Bash("echo 2 >a"), scripted.Say("Done."))
	r.crashUnder([]string{"run", "--branch", "fix", "--label", "other", writes(r.Rig, "echo >other")},
		before("branch --quiet"), during("branch --quiet")).Exits(0)
	r.Troupe("run", "--branch", "fix", "--label", "a", a.Brief).Exits(0)
	r.Troupe("run", "--after", "a", "--label", "b", writes(r.Rig, "echo >b")).Exits(0)
	r.Troupe("run", "--resume", "a", "more").Exits(0)

	landed := r.crashUnder([]string{"land", "--only", "b"},
		during("commit-tree"), before("update-ref*troupe/fix-"), before("update-ref*refs/heads/fix"), during("update-ref*refs/heads/fix"))
	landed.Exits(0).Prints("landed "+r.Git("rev-parse", "fix")+" on fix", "worker: a", "worker: b", "waiting: other")
	rig.Equal(t, "the commits and the files", r.Git("rev-list", "--count", "main..fix")+r.Git("ls-tree", "--name-only", "fix"), "2README.md\na\nb")
	landed = r.crashUnder([]string{"land"}, during("update-ref*refs/heads/fix"))
	landed.Exits(0).Prints("landed "+r.Git("rev-parse", "fix")+" on fix", "worker: other")
	rig.Equal(t, "the commits", r.Git("rev-list", "--count", "main..fix"), "3")
	rig.Equal(t, "what troupe keeps", r.Git("for-each-ref", "refs/troupe", "refs/heads/troupe"), "")
}

func TestACrashInALandingInUncommittedFilesAppliesItOnce(t *testing.T) {
	r := newTrap(rig.Own(t))
	r.Write("draft", "mine\n")
	r.crashUnder([]string{"run", "--uncommitted", "--label", "w", writes(r.Rig, "echo theirs >>draft")},
		during("update-index"), before("update-ref*troupe/uncommitted")).Exits(0)
	r.Troupe("run", "--uncommitted", "--label", "other", writes(r.Rig, "echo >other")).Exits(0)
	r.crashUnder([]string{"land", "--only", "w"}, before("read-tree -m"), during("read-tree -m")).Exits(0).Prints("applied ", "worker: w", "waiting: other")
	r.crashUnder([]string{"land"}, during("read-tree -m")).Exits(0).Prints("applied ", "worker: other")
	rig.Equal(t, "the files", r.Read("draft")+r.Git("status", "--porcelain"), "mine\ntheirs\n?? draft\n?? other")
	r.Troupe("land").Exits(0).Prints("nothing to land")
}
