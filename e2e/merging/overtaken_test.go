package merging

import (
	"fmt"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAMergeDriverKeepsTheEarlierWorkersSide(t *testing.T) {
	r := rig.Shared(t)
	sh(r, `seq 20 >s.ini; echo 's.ini merge=ours' >.gitattributes; git config merge.ours.driver true; git add -A; git commit -qm x`)
	_, turn := held(r, "later", edit("s.ini", "19", "later"))
	branch := merged(r, "earlier", edit("s.ini", "2", "earlier")).Merge.Branch
	turn.Reply(scripted.Say("Done."))
	rig.Lacks(t, r.Troupe("wait", "later").Prints("a merge driver dropped the edits of later to s.ini").Stdout, "already there")
	rig.Contains(t, r.Git("show", branch+":s.ini"), "2 earlier")
}

func TestABranchThatIsDeletedDuringACheckTakesOnlyItsOwnWork(t *testing.T) {
	r := rig.Shared(t)
	branch := merged(r, "old", "echo >old").Merge.Branch
	tether, once := r.Tether(), tally(r)
	r.Spawn("--label", "new", "--check", fmt.Sprintf("test -s %[1]s || { echo >%[1]s; %s; }", once, tether.Command), does(r, "echo >new").Brief)
	tether.Started()
	r.Git("branch", "-D", branch)
	tether.Release()
	r.Troupe("wait", "new").Exits(0).Prints("check passed")
	rig.Equal(t, "the files", filesOn(r, branch), "README.md new")
}

func TestARunInTheQueueFailsIfItsDependencyGoesMeanwhile(t *testing.T) {
	r := rig.Shared(t)
	branch := merged(r, "a", "echo >a").Merge.Branch
	_, turn := held(r, "b", "echo >b", "--after", "a")
	tether := blockQueue(r)
	turn.Reply(scripted.Say("Done."))
	awaitLog(r, "b", "waiting in the merge queue")
	r.Git("branch", "-D", branch)
	tether.Release()
	r.Troupe("wait", "b").Exits(1).Prints("error [dependency_failed]", "kept: branch")
}
