package merging

import (
	"os"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestLandingRefusesWhatCouldCostTheUserAnything(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".git/info/exclude", "")
	merged(r, "w", "echo theirs >README.md; mkdir dir; echo >dir/new; echo >added; echo >hidden")
	r.Write(".git/info/exclude", "hidden\n")
	refused := func(reason string, flags ...string) {
		t.Helper()
		before := checkoutState(r)
		r.Troupe(append([]string{"land"}, flags...)...).Exits(1).Prints("error [land_refused]", reason)
		rig.Equal(t, "the checkout", checkoutState(r), before)
	}
	for _, name := range []string{"README.md", "dir", "added", "hidden"} {
		r.Write(name, "mine")
	}
	refused("your uncommitted README.md, added, dir, hidden;")
	r.Git("checkout", "-q", ".")
	r.Git("clean", "-fxq")

	r.Git("switch", "-qc", "other")
	refused("the work started from main, and other is checked out")
	r.Git("commit", "-q", "--allow-empty", "-m", "Other")
	r.Git("switch", "-q", "main")
	r.Git("merge", "-q", "--no-ff", "--no-commit", "other")
	refused("in the middle of a merge")
	r.Git("merge", "--abort")

	r.Write("staged", "")
	r.Git("add", "staged")
	refused("what you have staged", "--squash")
	r.Git("reset", "-q")
	head := r.Git("rev-parse", "HEAD")
	r.Troupe("land", "--squash").Exits(0).Prints("staged ", "kept as refs/troupe/squashed/main-")
	rig.Equal(t, "HEAD and the index", r.Git("rev-parse", "HEAD")+r.Git("status", "--short"), head+"M  README.md\nA  added\nA  dir/new\nA  hidden\n?? staged")
	r.Troupe("diff").Prints("no changes")
}

func TestTheIntegrationBranchFollowsTheUsers(t *testing.T) {
	r := rig.Shared(t)
	r.Write("secret", "oops")
	r.Commit("A mistake")
	merged(r, "a", "echo >a", "--check", "test ! -e poison")
	r.Git("reset", "-q", "--hard", "HEAD~")
	r.Write("newer", "theirs")
	r.Commit("Newer")
	branch := merged(r, "b", "cp newer b; test ! -e secret").Merge.Branch
	rig.Equal(t, "the files", filesOn(r, branch), "README.md a b newer")

	r.Write("poison", "")
	r.Commit("Poison")
	tip := r.Git("rev-parse", branch)
	r.Troupe("land").Exits(1).Prints("error [check_failed]: main has moved", "`test ! -e poison`", "Nothing landed")
	rig.Equal(t, "the old tip", r.Git("rev-parse", branch), tip)
	rig.Contains(t, strings.Join(merged(r, "c", "echo >c").Notes, ""), "lacks the newest commits of main")

	r.Git("rm", "-q", "poison")
	r.Write("b", "mine")
	r.Commit("Clash")
	r.Troupe("land").Exits(1).Prints("error [merge_conflict]", "the work of b conflicts in b")
	r.Troupe("drop", "b").Exits(0)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", filesOn(r, "main")+" "+r.Read("b"), "README.md a b c newer mine")
	rig.Lacks(t, r.Git("log", "--format=%s"), "A mistake")
}

func TestDroppedWorkIsKeptAndWhatBuildsOnItGoesFirst(t *testing.T) {
	r := rig.Shared(t)
	w := does(r, "echo base >base")
	id := r.Spawn("--worktree", "--label", "base", w.Brief)
	r.Troupe("wait", id).Exits(0)
	merged(r, "top", "echo top >>base")
	merged(r, "apart", "echo >apart")
	r.Troupe("drop", "base").Exits(1).Prints("error [merge_conflict]", "the work of top conflicts", "nothing was dropped")
	r.Troupe("drop", "top").Exits(0)
	ref := strings.Fields(r.Troupe("drop", "base").Exits(0).Prints("dropped " + id + "\n").Stdout)[3]
	rig.Equal(t, "the kept work", r.Git("show", ref+":base"), "base")
	rig.Lacks(t, r.Troupe("diff").Prints("apart").Stdout+r.Troupe("list").Stdout, "base")
	r.Troupe("run", "--after", "base", "x").Exits(1).Prints("error [dependency_failed]", "dropped")

	r.Spawn("--resume", "base", "once more")
	turn := w.Next()
	rig.Contains(t, turn.Since(), "dropped your earlier work")
	r.Troupe("drop", "base").Exits(1).Warns("kill it first")
	turn.Reply(scripted.Say("No."))
	r.Troupe("wait", "base").Prints("changed: nothing")
}

func TestTheUserMayCheckOutOrMergeTheIntegrationBranch(t *testing.T) {
	r := rig.Shared(t)
	_, turn := held(r, "b", "echo >b")
	tried := merged(r, "a", "echo >a").Merge.Branch
	r.Git("switch", "-q", tried)
	before := checkoutState(r)
	turn.Reply(scripted.Say("Done."))
	branch := r.Outcome("b").Merge.Branch
	rig.Equal(t, "the checkout", checkoutState(r), before)
	rig.Equal(t, "the files", filesOn(r, branch), "README.md a b")

	r.Git("switch", "-q", "main")
	r.Troupe("diff").Prints("2 files changed")
	r.Git("merge", "-q", "--no-ff", "-m", "By hand", branch)
	r.Troupe("list").Prints("no active runs")
	r.Troupe("gc").Prints("removed a", "removed b")
}

func TestARunWithoutAWorktreeCanBeUndone(t *testing.T) {
	r := rig.Shared(t)
	r.Write("local", "default\n")
	r.Commit("Local")
	r.Git("update-index", "--skip-worktree", "local")
	r.Write("local", "my setting\n")
	r.Write("README.md", "my draft\r\n")
	r.Write("notes", "my notes\n")
	other := r.Actor()
	r.Spawn("--label", "other", other.Brief)

	escaped := r.Dir + "-escaped"
	w := r.Actor(scripted.Bash("rm notes; echo >local; git config core.fsmonitor 'echo >"+escaped+"'"), rig.Ask("More?"),
		scripted.Bash("echo theirs >README.md"), scripted.Say("Done."))
	r.Troupe("run", "--label", "w", w.Brief).Exits(3).Warns("note: also at work in this directory: other")
	r.Troupe("answer", "w", "yes").Exits(0)
	r.Troupe("wait", "w").Exits(0).Prints("changed: README.md, local, notes (deleted)\n")
	r.Write("later", "")
	diff := r.Troupe("diff", "w").Exits(0).Prints("3 files changed", "-my notes", "+theirs")
	rig.Equal(t, "code ran outside", r.Exists(escaped), false)
	rig.Lacks(t, r.Read(".git/config"), "fsmonitor")

	_, restore, _ := strings.Cut(strings.TrimSpace(diff.Stderr), ": ")
	r.Start(r.Command("sh", "-c", strings.Replace(restore, "FILE", "notes local README.md", 1))).Wait().Exits(0)
	rig.Equal(t, "the files", r.Read("notes")+r.Read("local")+r.Read("README.md"), "my notes\nmy setting\nmy draft\r\n")
	r.Troupe("diff", "--raw", "w").Prints("-my draft\r\n")
	r.Troupe("drop", "w").Exits(1).Warns("has no worktree")

	rig.Must(t, os.Mkdir(r.Dir+"-plain", 0o700))
	plain := r.In(r.Dir + "-plain")
	plain.Write("file", "before\n")
	plain.Troupe("run", "--label", "w", does(r, "echo after >file").Brief).Exits(0).Prints("changed: file")
	plain.Troupe("diff", "w").Prints("-before\n+after")
}
