//go:build slow

package merging

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func branches(r *rig.Rig) string { return r.Git("for-each-ref", "refs/heads") }

func TestABranchNameThatCouldMisleadIsRefusedAndChangesNothing(t *testing.T) {
	r := rig.Shared(t)
	r.Git("branch", "feature/x")
	r.Git("tag", "v1")
	r.Git("update-ref", "refs/remotes/origin/main", "HEAD")
	r.Git("symbolic-ref", "refs/heads/master", "refs/heads/main")
	before := branches(r)
	for why, names := range map[string][]string{
		"git allows no such name":  {"-D", "--force", "a b", "a..b", "@", "@{-1}", "HEAD", "main~1", "a.lock", "a/", "a\nb", "a\u202eb", strings.Repeat("a", 201)},
		"troupe":                   {"troupe", "troupe/x", "troupe-work/x", "Troupe/x"},
		"another ref or a commit":  {"refs/heads/main", "heads/main", "FETCH_HEAD", "head", r.Git("rev-parse", "HEAD")},
		"beside the branch":        {"feature", "main/x"},
		"only in letter case":      {"MAIN"},
		"a tag has that name":      {"v1"},
		"origin is a remote":       {"origin/main", "origin/new"},
		"only stands for another ": {"master"},
	} {
		for _, name := range names {
			refusal := r.Troupe("spawn", "--branch="+name, "task").Exits(1)
			rig.Contains(t, refusal.Stdout+refusal.Stderr, "invalid_request", why)
		}
	}
	r.Troupe("spawn", "--branch", "new", "--uncommitted", "task").Exits(1)
	r.Troupe("spawn", "--branch", "new", "--worktree=false", "task").Exits(1)
	r.Pipe("- {task: a, branch: one}\n- {task: b, branch: one/two}\n", "spawn", "--file", "-").Exits(1)
	rig.Equal(t, "the branches", branches(r), before)

	for i, name := range []string{"größe/$(touch${IFS}x);'a'", "a/b=c"} {
		merged(r, fmt.Sprint("odd", i), "echo >odd", "--branch", name)
		r.Git("switch", "-q", name)
		r.Troupe("land").Exits(0).Prints(" on " + name)
		rig.Equal(t, "the files", r.Git("ls-files", "-co"), "README.md\nodd")
		r.Git("switch", "-q", "main")
	}
}

func TestANamedBranchThatIsInUseMovedOrDeleted(t *testing.T) {
	r := rig.Shared(t)
	start := r.Git("rev-parse", "HEAD")
	merged(r, "w", "echo >w", "--branch", "fix")
	refused := func(reason string, flags ...string) {
		t.Helper()
		before := branches(r)
		r.Troupe(append([]string{"land"}, flags...)...).Exits(1).Prints("error [land_refused]", reason)
		rig.Equal(t, "the branches", branches(r), before)
	}
	refused("leave out --squash", "--squash")

	r.Git("branch", "-qD", "fix")
	refused("git branch 'fix' " + start[:12])
	r.Troupe("spawn", "--branch", "fix", "task").Exits(1)
	r.Git("branch", "fix", start)

	other := r.In(filepath.Join(t.TempDir(), "other"))
	r.Git("worktree", "add", "-q", other.Dir, "fix")
	refused("in use in the worktree")
	other.Write("theirs", "")
	other.Commit("Theirs")
	r.Write("newer", "")
	r.Commit("Newer")
	other.Git("-c", "sequence.editor=echo break >>", "rebase", "-qi", "main")
	refused("in use in the worktree")
	other.Git("rebase", "--continue")
	r.Git("worktree", "remove", other.Dir)

	r.Troupe("land").Exits(0).Prints(" on fix")
	rig.Equal(t, "the commits", commitsOn(r, start+"..fix"), "| newer | theirs | w")
	merged(r, "later", "cp w later", "--after", "w")
	r.Troupe("land").Exits(0).Prints(" on fix")
}

func TestABranchThatOnlyARemoteHasStartsThere(t *testing.T) {
	r := rig.Shared(t)
	r.Git("switch", "-qc", "shared")
	r.Write("theirs", "")
	r.Commit("Theirs")
	r.Git("remote", "add", "origin", filepath.Join(t.TempDir(), "nowhere"))
	r.Git("update-ref", "refs/remotes/origin/shared", "HEAD")
	r.Git("switch", "-q", "--detach", "main")
	r.Git("branch", "-qD", "shared")

	r.Git("update-ref", "refs/remotes/fork/shared", "main")
	r.Troupe("spawn", "--branch", "shared", "task").Exits(1)
	r.Git("update-ref", "-d", "refs/remotes/fork/shared")
	merged(r, "w", "cp theirs w", "--branch", "shared")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the commits", commitsOn(r, "shared@{upstream}..shared"), "| w")
}

func TestAFileOfTasksAndAFollowUpKeepTheirBranches(t *testing.T) {
	r := rig.Shared(t)
	a := does(r, "echo >a", "echo >a2", "echo >a3")
	r.Pipe(fmt.Sprintf("- {label: a, task: %q, branch: one}\n- {label: b, task: %q, after: [a]}\n- {label: c, task: %q, branch: two}\n",
		a.Brief, does(r, "cp a b").Brief, does(r, "echo >c").Brief), "spawn", "--file", "-").Exits(0)
	r.Troupe("wait", "--all", "--here").Exits(0).Prints("for one", "for two")
	r.Troupe("diff").Prints("one after the other")
	r.Troupe("spawn", "--after", "a", "--after", "c", "task").Exits(1)
	r.Troupe("spawn", "--after", "a", "--branch", "three", "task").Exits(1)
	r.Troupe("spawn", "--resume", "a", "--branch", "three", "task").Exits(1)
	r.Troupe("run", "--resume", "a", "more").Exits(0)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the commits", commitsOn(r, "main..one")+commitsOn(r, "main..two"), "| a a2 | b| c")

	r.Troupe("run", "--resume", "a", "--branch", "three", "more").Exits(0)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the commits", commitsOn(r, "main..three"), "| a3")
}

func TestAFollowUpFoldsUnlessItChangesWhatCameBetween(t *testing.T) {
	r := rig.Shared(t)
	start := r.Git("rev-parse", "HEAD")
	r.Troupe("run", "--worktree", "--label", "a", does(r, "echo 1 >a", "echo a >b", "echo 2 >a").Brief).Exits(0)
	r.Troupe("run", "--worktree", "--label", "undone", does(r, "echo >undone", "rm undone").Brief).Exits(0)
	r.Troupe("run", "--worktree", "--label", "dropped", does(r, "echo >dropped", "echo >dropped2").Brief).Exits(0)
	merged(r, "b", "echo b >b")
	for _, name := range []string{"a", "dropped", "undone", "a"} {
		r.Troupe("run", "--resume", name, "more").Exits(0)
	}
	r.Troupe("land", "--only", "a").Exits(1).Prints("error [merge_conflict]: the work of a builds on that of b in b")
	r.Troupe("drop", "dropped").Exits(0)
	checked := r.Git("rev-parse", r.Git("for-each-ref", "--format=%(refname)", "refs/heads/troupe/main-*")+"^{tree}")
	r.Troupe("land").Exits(0).Prints("landed " + r.Git("rev-parse", "HEAD"))
	rig.Equal(t, "the tree", r.Git("rev-parse", "HEAD^{tree}"), checked)
	rig.Equal(t, "the commits", commitsOn(r, start+".."), "| a | b | a b")
}

func TestOneWorkerLandsThoughTheRestNoLongerCan(t *testing.T) {
	r := rig.Shared(t)
	merged(r, "clashing", "echo theirs >README.md")
	merged(r, "a", "echo >a")
	merged(r, "b", "echo >b", "--check", "test ! -e poison")
	merged(r, "c", "echo >c")
	r.Write("README.md", "mine")
	r.Write("poison", "")
	r.Commit("Clash")
	start := r.Git("rev-parse", "HEAD")
	r.Troupe("land", "--only", "clashing").Exits(1).Prints("error [merge_conflict]: main has moved")
	r.Troupe("land", "--only", "b").Exits(1).Prints("error [check_failed]")
	r.Troupe("land", "--only", "a").Exits(0).Prints("waiting: clashing, b, c on ")
	r.Troupe("land", "--only", "a").Exits(0).Prints("not landed")
	r.Troupe("land", "--only", "--squash", "c").Exits(0).Prints("staged ")
	rig.Equal(t, "the commits and the index", commitsOn(r, start+"..")+r.Git("status", "--short"), "| aA  c")
}

func TestACommitThatIsRemovedDuringTheCheckOfOneWorkerStaysRemoved(t *testing.T) {
	r := rig.Shared(t)
	r.Write("mistake", "")
	r.Commit("A mistake")
	check := r.Tether()
	merged(r, "other", "echo >other")
	merged(r, "w", "echo >w", "--check", "test -e other || test ! -e mistake || "+check.Command)
	landing := r.Background("land", "--only", "w")
	check.Started()
	r.Git("reset", "-q", "--hard", "HEAD~")
	check.Release()
	landing.Wait().Exits(0)
	rig.Equal(t, "the files", filesOn(r, "HEAD"), "README.md w")
}

func TestUncommittedWorkIsApartAndOverwritesNothing(t *testing.T) {
	r := rig.Shared(t)
	r.Write("local.cfg", "shared")
	r.Write("gone", "")
	r.Commit("More")
	rig.Must(t, os.Remove(r.Path("gone")))
	r.Write("draft", "mine\n")
	r.Write("nested/file", "")
	r.In(r.Path("nested")).Git("init", "-q")
	merged(r, "plain", "test ! -e draft && echo >plain")
	merged(r, "w", "test ! -e gone -a ! -e plain -a ! -e nested && echo theirs >>draft && echo >new && echo theirs >local.cfg", "--uncommitted")
	merged(r, "other", "echo >other", "--uncommitted")
	merged(r, "next", "cp draft next", "--after", "w")
	r.Troupe("status", "--all").Prints("for your uncommitted files on main")
	r.Troupe("spawn", "--after", "w", "--branch", "fix", "task").Exits(1)
	r.Troupe("spawn", "--resume", "w", "--branch", "fix", "task").Exits(1)
	refused := func(reason string) {
		t.Helper()
		before := checkoutState(r)
		r.Troupe("land", "w").Exits(1).Prints("error [land_refused]", reason)
		rig.Equal(t, "the checkout", checkoutState(r), before)
	}

	r.Write(".git/info/exclude", "new\n")
	r.Write("new", "ignored")
	refused("would overwrite your new")
	rig.Must(t, os.Remove(r.Path("new")))
	r.Write(".git/info/exclude", "")

	for _, flag := range []string{"assume-unchanged", "skip-worktree"} {
		r.Git("update-index", "--"+flag, "local.cfg")
		r.Write("local.cfg", "my own settings")
		refused("local.cfg")
		r.Git("update-index", "--no-"+flag, "local.cfg")
		r.Git("checkout", "local.cfg")
	}

	r.Git("stash", "-qu")
	r.Git("switch", "-qc", "elsewhere")
	refused("switch back")
	r.Git("switch", "-q", "main")
	r.Git("stash", "pop", "-q")

	r.Troupe("land", "--only", "next").Exits(0).Prints("applied ", "worker: w", "worker: next", "waiting: other on ")
	rig.Equal(t, "the files", r.Read("next")+fmt.Sprint(r.Exists("other")), "mine\ntheirs\nfalse")
	merged(r, "last", "cp next last", "--after", "next")
	r.Troupe("land").Exits(0).Prints("landed ", "applied ")
	rig.Equal(t, "the commit", filesOn(r, "HEAD"), "README.md gone local.cfg plain")
	rig.Equal(t, "the status", r.Git("status", "--short"), " D gone\n M local.cfg\n?? draft\n?? last\n?? nested/\n?? new\n?? next\n?? other")
}

func TestAnAnswerBringsInTheUsersNewFiles(t *testing.T) {
	r := rig.Shared(t)
	worker := r.Actor(rig.Ask("Where is the draft?"), scripted.Bash("cp draft copy"), scripted.Say("Done."))
	r.Troupe("run", "--uncommitted", "--label", "w", worker.Brief).Exits(3)
	rig.Contains(t, string(worker.Last().Raw), "uncommitted changes are in your files")
	rig.Lacks(t, string(worker.Last().Raw), "commit message")
	r.Write("draft", "mine")
	r.Troupe("answer", "w", "It is there now").Exits(0)
	r.Outcome("w")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the copy", r.Read("copy"), "mine")
}
