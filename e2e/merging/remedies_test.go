//go:build slow

package merging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// retried retries a run, which must then complete.
func retried(r *rig.Rig, label, how string, flags ...string) rig.Result {
	r.T.Helper()
	r.Troupe(append([]string{"retry", label}, flags...)...).Exits(0).Prints(label + " " + how)
	return r.Troupe("wait", label).Exits(0)
}

func TestRemedyOfAFailedSetup(t *testing.T) {
	r := rig.Shared(t)
	w := does(r, "cat made >a", "cat made >b")
	r.Write(".troupe.yaml", "setup: exit 1\n")
	r.Troupe("run", "--worktree", "--label", "w", w.Brief).Exits(1).Prints("setup_failed", "retry")
	r.Troupe("run", "--resume", "w", "go on").Exits(1).Warns("retry it")
	r.Write(".troupe.yaml", "setup: echo 1 >made\n")
	retried(r, "w", "starts on its brief").Prints("changed: a\n")

	// A follow-up that fails as early is not lost either, though its worker has a session.
	r.Write(".troupe.yaml", "setup: exit 1\n")
	r.Troupe("run", "--resume", "w", "Now b.").Exits(1).Prints("setup_failed")
	r.Write(".troupe.yaml", "setup: echo 2 >made\n")
	retried(r, "w", "starts on its brief")
	rig.Equal(t, "what the worker saw", r.Git("show", r.Outcome("w").Merge.Commit+":b"), "2")
	rig.Equal(t, "copies of the follow-up", w.Last().Count("Now b."), 1)
}

func TestRemedyOfARedBase(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "check: test -e mended\nrepairs: 0\n")
	w := does(r, "echo >a")
	r.Troupe("run", "--label", "w", w.Brief).Exits(1).Prints("check_failed")
	r.Write("mended", "")
	r.Commit("Mend")
	retried(r, "w", "is checked again").Prints("check passed")
	rig.Equal(t, "model requests", len(w.Requests()), 2)
}

func TestRemedyOfAConflictAndARedCheck(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "repairs: 0\n")
	w, turn := held(r, "w", "echo w >a", "--check", "! grep -q bad a")
	merged(r, "first", "echo first >a")
	turn.Reply(scripted.Say("Done."))
	r.Troupe("wait", "w").Exits(1).Prints("merge_conflict")
	r.Write(".troupe.yaml", "repairs: 2\n")
	r.Troupe("retry", "w").Prints("is checked again")
	for _, reply := range []scripted.Reply{scripted.Bash("echo bad >a"), scripted.Say("Joined."), scripted.Bash("echo both >a"), scripted.Say("Mended.")} {
		w.Next().Reply(reply)
	}
	r.Troupe("wait", "w").Exits(0).Prints("Done.", "Mended.", "check passed")
}

func TestRemedyOfARunThatWasCutOff(t *testing.T) {
	for code, reply := range map[string]scripted.Reply{
		"refused key": scripted.Fail(401, "no"), "no balance": scripted.Fail(402, "Insufficient Balance"), "token limit": {Text: "Half", StopReason: "max_tokens"},
	} {
		t.Run(code, func(t *testing.T) {
			r := rig.Own(t)
			w := r.Actor(reply, scripted.Say("Whole."))
			r.Troupe("run", "--label", "w", w.Brief).Exits(1).Prints("model_error")
			retried(r, "w", "goes on").Prints("Whole.")
			rig.Equal(t, "copies of the brief", w.Last().Count(w.Brief), 1)
		})
	}
}

func TestRemedyOfALimit(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor(scripted.Bash("sleep 60"), scripted.Say("In time."))
	r.Troupe("run", "--label", "w", "--timeout", "10s", w.Brief).Exits(1).Prints("error [timeout]", "retry")
	retried(r, "w", "goes on", "--timeout", "5m").Prints("In time.")

	w = r.Actor(scripted.Bash("true"), scripted.Say("Done."))
	r.Configure("budget:\n  run: 1\n")
	r.Troupe("run", "--label", "spender", w.Brief).Exits(1).Prints("budget_exceeded", "retry")
	r.Configure("")
	retried(r, "spender", "goes on").Prints("Done.")
}

func TestRemedyOfAKillKeepsAnUnreadText(t *testing.T) {
	r := rig.Shared(t)
	_, turn := held(r, "first", "echo >first")
	w := does(r, "echo >a")
	r.Spawn("--label", "w", "--after", "first", w.Brief)
	r.Troupe("send", "w", "Mind the gap.").Prints("pending")
	r.Troupe("kill", "w").Exits(0)
	r.Troupe("retry", "--failed").Prints("nothing to retry")
	r.Troupe("retry", "w").Exits(0)
	r.Troupe("retry", "w").Exits(1).Warns("is queued")
	turn.Reply(scripted.Say("Done."))
	r.Troupe("wait", "w").Exits(0)
	rig.Equal(t, "copies of the text", w.Last().Count("Mind the gap."), 1)
}

func TestRemedyOfADroppedDependency(t *testing.T) {
	r := rig.Shared(t)
	a := does(r, "echo 1 >a", "echo 2 >a")
	r.Troupe("run", "--worktree", "--label", "a", a.Brief).Exits(0)
	b, turn := held(r, "b", "echo >b", "--after", "a")
	r.Troupe("drop", "a").Exits(0)
	turn.Reply(scripted.Say("Done."))
	r.Troupe("wait", "b").Exits(1).Prints("dependency_failed")
	r.Troupe("retry", "b").Exits(1).Warns("whose work was dropped")
	r.Troupe("run", "--resume", "a", "Redo it.").Exits(0)
	r.Troupe("retry", "a").Exits(0).Prints("b goes on")
	b.Next().Reply(scripted.Say("Still right."))
	rig.Equal(t, "what it stands on", r.Git("show", r.Outcome("b").Merge.Commit+":a"), "2")
}

func TestRemedyOfAMissingWorktree(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "repairs: 0\n")
	r.Troupe("run", "--label", "w", "--check", "test -e b", does(r, "echo >a", "echo >b").Brief).Exits(1)
	rig.Must(t, os.RemoveAll(worktreeOf(r, "w").Dir))
	retried(r, "w", "goes on").Prints("changed: a, b\n")
}

func TestRemedyOfAProjectThatWasClonedAgain(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "repairs: 0\n")
	r.Commit("Settings")
	waiting := does(r, "echo >a", "echo >a")
	r.Troupe("run", "--label", "waiting", "--check", "true", waiting.Brief).Exits(0)
	r.Troupe("run", "--label", "failed", "--check", "test -e c", does(r, "echo only >b", "echo >c").Brief).Exits(1)
	r.Troupe("run", "--label", "other", "--check", "false", does(r, "echo >d").Brief).Exits(1)
	sh(r, `p=$PWD; cd ..; git clone -q --no-local --single-branch "$p" "$p.new"; rm -rf "$p"; mv "$p.new" "$p"`)

	r.Troupe("land").Exits(0).Prints("nothing to land")
	note := r.Troupe("wait", "waiting").Prints("dropped", "no longer has").Stdout
	rig.Lacks(t, note, "kept as")
	merged(r, "fresh", "echo >fresh")
	_, aside, _ := strings.Cut(retried(r, "failed", "goes on").Prints("the old files are in").Stdout, "the old files are in ")
	aside, _, _ = strings.Cut(aside, ",")
	rig.Equal(t, "the only copy", r.Read(filepath.Join(aside, "b")), "only\n")
	r.Troupe("run", "--resume", "waiting", "Redo it.").Exits(0).Prints("changed: a\n")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", filesOn(r, "main"), ".troupe.yaml README.md a c fresh")
	r.Troupe("drop", "other").Exits(1).Prints("no unlanded work")
	r.Troupe("gc", "--force").Exits(0).Prints("kept other", "delete it by hand")
	rig.Must(t, os.RemoveAll(worktreeOf(r, "other").Dir))
	r.Troupe("gc").Exits(0).Prints("removed other")
}

func TestRemedyOfMissingLFS(t *testing.T) {
	r := rig.Own(t)
	sh(r, "git lfs install --local; git lfs track '*.bin'; echo large >a.bin; git add -A; git commit -qm Large")
	bin := filepath.Dir(r.Write(r.Home+"/bin/.keep", ""))
	for _, program := range []string{"git", "bash", "env", "sh"} {
		rig.Must(t, os.Symlink(r.Env.LookPath(program, "/"), filepath.Join(bin, program)))
	}
	r.With("PATH", bin).Troupe("run", "--worktree", "--label", "w", does(r, "cat a.bin >a").Brief).Exits(1).Prints("setup_failed", "install git-lfs")
	rig.Equal(t, "the worktree is there", r.Exists(worktreeOf(r, "w").Dir), false)
	rig.Lacks(t, r.Git("worktree", "list")+r.Git("branch"), "troupe/workers")
	retried(r, "w", "starts on its brief").Prints("changed: a\n")
}

func TestRemedyOfADamagedSession(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor(scripted.Say("First."), scripted.Say("Second."))
	r.Troupe("run", "--label", "w", w.Brief).Exits(0)
	r.Troupe("daemon", "stop").Exits(0)
	logs, err := filepath.Glob(r.State("dsh/sessions/*/*/session.*.zstd"))
	rig.Must(t, err)
	r.Write(logs[0], "not a session\n")
	r.Troupe("run", "--resume", "w", "Do more.").Exits(1).Prints("resume_corrupt", "retry")
	retried(r, "w", "starts on its brief").Prints("fresh session")
	rig.Equal(t, "it has the brief and the follow-up", w.Last().Has(w.Brief) && w.Last().Has("Do more."), true)
}

func TestRemedyOfAnInterruptionAndATakenLabel(t *testing.T) {
	r := rig.Own(t)
	w, _ := held(r, "w", "echo >a")
	r.Troupe("daemon", "stop").Exits(0)
	r = r.With("DEEPSEEK_API_KEY", "sk-another-dummy-key-0123456789")
	r.Troupe("wait", "w").Exits(1).Warns("retry it")
	r.Troupe("retry", "w").Exits(0).Prints("w goes on")
	w.Next().Reply(scripted.GiveUp("No."))
	failed := r.Outcome("w").RunID

	held(r, "w", "echo >b")
	r.Troupe("retry", "--failed").Exits(0).Prints("nothing to retry")
	r.Troupe("retry", failed).Exits(1).Warns("label_in_use")
	r.Troupe("retry", failed, "--label", "old").Exits(0)
	w.Next().Reply(scripted.Say("Done."))
	r.Troupe("wait", "old").Exits(0).Prints("changed: a\n")
}

func TestRemedySurvivesACrash(t *testing.T) {
	r := rig.Own(t)
	tether, once := r.Tether(), tally(r)
	r.Write(".troupe.yaml", "check: exit 1\nrepairs: 0\n")
	w := does(r, "echo >a")
	r.Troupe("run", "--label", "w", w.Brief).Exits(1)
	r.Write(".troupe.yaml", "check: |\n  test -s "+once+" || { echo >"+once+"; "+tether.Command+"; }\n")
	r.Troupe("retry", "w").Exits(0)
	tether.Started()
	r.Troupe("daemon", "stop").Exits(0)
	r.Troupe("wait", "w").Exits(0).Prints("Done as asked.", "check passed")
	rig.Equal(t, "model requests", len(w.Requests()), 2)
}
