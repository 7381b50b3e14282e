package faults

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// writes is a worker that runs a command once, asks if its brief says so, and takes out conflict markers if it is sent back.
func writes(r *rig.Rig, command string) string {
	return r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
		switch {
		case !request.Has("wrote it"):
			return scripted.Bash(command + "; echo wrote it")
		case request.Has("then ask") && !request.Has("the answer"):
			return rig.Ask("Shall I?")
		case request.Has("could not be merged") && !request.Has("fixed it"):
			return scripted.Bash("sed -i.old '/^[<=>]/d' README.md; rm README.md.old; echo fixed it")
		}
		return scripted.Say("Done.")
	}).Brief
}

func TestACrashInACommitAMergeARepairOrACheckLeavesOneMerge(t *testing.T) {
	r := newTrap(rig.Own(t))
	check := r.Tether()
	r.Troupe("run", "--label", "late", writes(r.Rig, "echo late >>README.md")+" then ask", "--check", fmt.Sprintf(
		"(troupe list 2>&1 || true) | grep 'workers cannot command'\ntest -e %s || { trap '' TERM; %s; }", r.Home+"/again", check.Command)).Exits(3)

	first := rig.Decode[run.Envelope](r.crashUnder([]string{"run", "--json", "--worktree", writes(r.Rig, "echo first >>README.md")},
		during("worktree add"), during("update-index"), before("update-ref*troupe/workers/"), before("update-ref*troupe/main-")).Exits(0))
	branch := first.Merge.Branch
	rig.Equal(t, "the integration branch", r.Git("rev-parse", branch), first.Merge.Commit)

	r.crash(func() { r.Background("answer", "late", "the answer") }, before("read-tree -u"))
	waiting := r.Background("wait", "late")
	check.Started()
	r.Write(r.Home+"/again", "")
	signal(t, r.Status().PID, os.Kill)
	r.Troupe("usage").Exits(0)
	rig.Equal(t, "the old check runs beside the next daemon", check.Alive(), false)
	waiting.Wait().Exits(0).Prints("check passed")
	rig.Equal(t, "the merges", r.Git("rev-list", "--count", "main.."+branch), "2")
	rig.Equal(t, "the file", r.Git("show", branch+":README.md"), "A project.\nlate\nfirst")
}

func TestACrashInALandingASquashOrADropLeavesItWholeAndTrue(t *testing.T) {
	r := newTrap(rig.Own(t))
	merge := func(name string) run.Envelope {
		command := fmt.Sprintf("echo %[1]s >>README.md; echo %[1]s >%[1]s", name)
		return rig.Decode[run.Envelope](r.Troupe("run", "--json", "--worktree", "--label", name, writes(r.Rig, command)).Exits(0))
	}
	// Like LFS, this filter writes to a stream that the daemon no longer reads.
	r.Git("config", "filter.loud.smudge", "echo fetching >&2; cat")
	r.Write(".git/info/attributes", "* filter=loud\n")
	commit := merge("a").Merge.Commit
	r.crashUnder([]string{"land"}, before("--ff-only"), during("--ff-only")).Exits(0).Prints("landed " + commit)
	rig.Equal(t, "the checkout", r.Git("rev-parse", "HEAD")+r.Git("status", "--porcelain"), commit)

	merge("b")
	merge("c")
	var squashing *rig.Process
	r.crash(func() { squashing = r.Background("land", "--squash") }, during("--squash"))
	squashing.Wait().Exits(0).Prints("staged ")
	rig.Equal(t, "what is staged", r.Git("status", "--porcelain"), "M  README.md\nA  b\nA  c")
	r.Commit("Squashed")

	// The user commits a squash that troupe has not recorded.
	merge("f")
	r.Git("merge", "--squash", merge("g").Merge.Branch)
	r.Commit("Squashed by hand")
	r.Troupe("land").Exits(0).Prints("nothing to land")

	merge("h")
	stopped := r.arm(during("--ff-only"))
	landing := r.Background("land")
	stopped.Started()
	r.Write("mine", "Committed at the last moment.\n")
	r.Commit("Overtake")
	stopped.Release()
	landing.Wait().Exits(0).Prints("landed " + r.Git("rev-parse", "HEAD"))

	// A landing that never began must not take the drop that overtook it for its own success.
	dropped := merge("d")
	stopped = r.arm(before("--ff-only"))
	landing = r.Background("land")
	stopped.Started()
	rig.Must(t, landing.Process.Kill())
	landing.Wait()
	killWithWatchdog(r.Rig)
	stopped.Release()
	other := dialRaw(r.Project())
	other.r = r.Rig
	begun := other.attach().call("drop", map[string]any{"requestId": "drop", "run": "d"})
	id := begun[strings.Index(begun, `"runId":"`)+9:][:36]
	rig.Contains(t, other.call("wait", map[string]any{"run": id}), "dropped "+dropped.RunID)
	rig.Contains(t, r.Troupe("wait").Stdout+r.Troupe("wait").Stdout, "nothing to land")

	merge("e")
	r.crashUnder([]string{"drop", "e"}, during("update-ref*troupe/dropped/"), before("update-ref*--stdin")).Exits(0).Prints("refs/troupe/dropped/e-")
	rig.Equal(t, "troupe's branches", r.Git("branch", "--list", "troupe/main-*"), "")
}

func TestWorkIsCommittedWhenAnInterruptedRunIsKilledOrABudgetEnds(t *testing.T) {
	r := rig.Own(t)
	doomed := r.Project()
	var lost []string
	for _, worktree := range []string{"--worktree", "--worktree=false"} {
		w := r.Actor(scripted.Bash("echo >work"))
		lost = append(lost, doomed.Spawn(worktree, w.Brief))
		w.Next()
	}
	w := r.Actor(scripted.Bash("echo kept >work"))
	id := r.Spawn("--worktree", w.Brief)
	w.Next()
	killWithWatchdog(r)
	rig.Must(t, os.RemoveAll(doomed.Dir))
	stranger := r.With("DEEPSEEK_API_KEY", "sk-another-account") // who cannot set the run going again
	stranger.Troupe("kill", id).Exits(0).Prints(": killed")
	rig.Equal(t, "the killed run's work", r.Git("show", r.Outcome(id).Kept+":work"), "kept")
	for _, id := range lost {
		r.Troupe("kill", id).Exits(0).Prints(": killed")
	}

	r.Configure("budget: {run: 1}\n")
	spent := rig.Decode[run.Envelope](r.Troupe("run", "--json", "--worktree", writes(r, "echo paid >work")).Exits(1).Prints("budget_exceeded"))
	rig.Equal(t, "the work that was paid for", r.Git("show", spent.Kept+":work"), "paid")
	r.Configure("")
	r.Troupe("run", "--resume", spent.RunID, "go on").Exits(0).Prints("changed: work", "merged: ")
}

func TestADeletedProjectOrBranchFailsOnlyItsOwnRuns(t *testing.T) {
	r := rig.Shared(t)
	doomed := r.Project()
	var ids []string
	var turns []rig.Turn
	var w *rig.Actor
	for i, project := range []*rig.Rig{doomed, r, r} {
		w = r.Actor(scripted.Bash(fmt.Sprint("echo >work", i)))
		ids, turns = append(ids, project.Spawn("--check", "true", w.Brief)), append(turns, w.Next())
	}
	rig.Must(t, os.RemoveAll(doomed.Dir))
	r.Git("update-ref", "-d", "refs/heads/troupe/workers/"+run.ShortID(ids[2]))
	for _, turn := range turns {
		turn.Reply(scripted.Say("Done."))
	}
	r.Troupe("wait", ids[0]).Exits(1).Prints("error [setup_failed]", doomed.Dir+" is gone", r.State("worktrees"))
	r.Troupe("wait", ids[1]).Exits(0).Prints("check passed")
	r.Troupe("wait", ids[2]).Exits(1).Prints("was deleted", "retry the run")
	resumed := r.Spawn("--resume", ids[2], "go on")
	w.Next().Reply(scripted.Say("Done."))
	r.Troupe("wait", resumed).Exits(0).Prints("changed: work2\nmerged: ")
	r.Troupe("gc").Exits(0).Prints("may be the only copy")
}
