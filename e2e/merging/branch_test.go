package merging

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func commitsOn(r *rig.Rig, span string) string {
	return strings.Join(strings.Fields(r.Git("log", "--reverse", "--format=tformat:|", "--name-only", span)), " ")
}

func TestEachBranchGetsItsOwnWorkAndTheCheckoutStays(t *testing.T) {
	r := rig.Shared(t)
	merged(r, "a", "echo >a", "--branch", "fix/a")
	merged(r, "b", "echo >b", "--branch", "fix/b", "--check", "test ! -e poison")
	merged(r, "c", "cp a c", "--after", "a")
	r.Troupe("list").Prints("branch=fix/a unlanded=troupe/fix-a-")

	r.Git("switch", "-q", "fix/b")
	r.Write("poison", "")
	r.Commit("Poison")
	r.Git("switch", "-q", "--detach", "main")
	r.Write("a", "mine")
	before := checkoutState(r)
	r.Troupe("land").Exits(1).Prints("error [check_failed]: fix/b has moved", "The rest has landed", " on fix/a", "worker: a", "worker: c")
	rig.Equal(t, "the checkout", checkoutState(r), before)
	rig.Equal(t, "fix/a", commitsOn(r, "main..fix/a"), "| a | c")

	r.Git("branch", "-qf", "fix/b", "main")
	r.Troupe("land").Exits(0).Prints(" on fix/b", "not checked out")
	rig.Equal(t, "fix/b", commitsOn(r, "main..fix/b"), "| b")
}

func TestLandingOnlyOneWorkerAndFoldingItsFollowUp(t *testing.T) {
	r := rig.Shared(t)
	merged(r, "other", "echo >other")
	lexer := does(r, "echo 1 >lexer", "echo 2 >lexer; echo >more")
	r.Troupe("run", "--worktree", "--label", "lexer", lexer.Brief).Exits(0)
	merged(r, "parser", "echo >parser", "--after", "lexer")
	merged(r, "needy", "echo >needy", "--check", "test -e other")
	r.Troupe("run", "--resume", "lexer", "more").Exits(0)
	start := r.Git("rev-parse", "HEAD")

	r.Troupe("land", "--only", "needy").Exits(1).Prints("error [check_failed]: without the work of other, lexer, parser", "Nothing landed")
	rig.Equal(t, "HEAD", r.Git("rev-parse", "HEAD"), start)
	r.Troupe("land", "--only", "parser").Exits(0).Prints("worker: lexer", "worker: parser", "waiting: other, needy on ")
	rig.Equal(t, "the commits", commitsOn(r, start+".."), "| lexer more | parser")
	rig.Equal(t, "the lexer", r.Read("lexer"), "2\n")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the commits", commitsOn(r, start+".."), "| lexer more | parser | other | needy")
	rig.Equal(t, "what troupe keeps", r.Git("for-each-ref", "refs/troupe", "refs/heads/troupe"), "")
}

func TestUncommittedWorkLandsInTheFiles(t *testing.T) {
	r := rig.Shared(t)
	r.Write("draft", "one\n\n\n\ntwo\n")
	r.Write("README.md", "staged")
	r.Git("add", "README.md")
	r.Write(".env", "TOKEN=dummy")
	before := checkoutState(r)
	merged(r, "w", "test ! -e .env && sed -i.x s/two/theirs/ draft && rm draft.x && cp README.md copy", "--uncommitted", "--check", "! grep -q poison draft")
	rig.Equal(t, "the checkout", checkoutState(r), before)
	rig.Lacks(t, r.Troupe("diff").Prints("+theirs").Stdout, "+one")

	for content, code := range map[string]string{"poison\n\n\n\ntwo\n": "check_failed", "one\n\n\n\nmine\n": "merge_conflict"} {
		r.Write("draft", content)
		before = checkoutState(r)
		r.Troupe("land").Exits(1).Prints("error [" + code + "]: your files have changed")
		rig.Equal(t, "the checkout", checkoutState(r), before)
	}
	r.Write("draft", "mine\n\n\n\ntwo\n")
	head, index := r.Git("rev-parse", "HEAD"), r.Read(".git/index")
	r.Troupe("land").Exits(0).Prints("applied ", "worker: w")
	rig.Equal(t, "HEAD and the index", r.Git("rev-parse", "HEAD")+r.Read(".git/index"), head+index)
	rig.Equal(t, "the files", r.Read("draft")+r.Read("copy")+r.Read(".env"), "mine\n\n\n\ntheirs\nstagedTOKEN=dummy")
	r.Troupe("land").Prints("nothing to land")
}

func TestAnAnswerBringsInNewCommitsAndSettings(t *testing.T) {
	r := rig.Shared(t)
	r.Write("draft", "mine")
	worker := r.Actor(scripted.Bash("echo >early"), rig.Ask("Where is the draft?"), scripted.Bash("cp draft copy"), scripted.Say("Done."))
	r.Troupe("run", "--worktree", "--label", "w", worker.Brief).Prints("Where is the draft?")
	rig.Contains(t, worker.Requests()[0].Since(), "lacks the user's uncommitted changes to draft")
	r.Write(".troupe.yaml", "check: test -e copy\n")
	r.Commit("Add the draft")
	r.Troupe("answer", "w", "I have committed it").Exits(0)
	merge := r.Outcome("w").Merge
	rig.Equal(t, "checked", merge.Checked, true)
	rig.Equal(t, "the files", filesOn(r, merge.Commit), ".troupe.yaml README.md copy draft early")
}
