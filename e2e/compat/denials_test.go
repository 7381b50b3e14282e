package compat

import (
	"os/exec"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestTheOutcomeOfARefusedWriteNamesWritable(t *testing.T) {
	r := rig.Shared(t)
	outside := r.Project().Path("file")
	outcome := func(calls ...scripted.Reply) string {
		return r.Troupe("run", r.Actor(append(calls, scripted.Say("done"))...).Brief).Exits(0).Stdout
	}
	for _, call := range []scripted.Reply{scripted.Bash("touch " + outside + " 2>&1"), scripted.Write(outside, "x")} {
		rig.Contains(t, outcome(call), "\ndenied: ", outside, "`writable` in "+r.State("config.yaml"))
	}
	// The words tell which sandbox troupe chose.
	refusal := "Permission denied"
	if exec.Command("bwrap", "--ro-bind", "/", "/", "true").Run() == nil {
		refusal = "Read-only file system"
	}
	rig.Contains(t, outcome(scripted.Bash("touch "+outside)), refusal)
	rig.Lacks(t, outcome(
		scripted.Bash("./README.md"),
		scripted.Bash("echo 'a/b.go: // permission denied'"),
		scripted.Bash("echo 'git@host: Permission denied (publickey).' >&2; false"),
		scripted.Bash("touch "+r.Project().Path(".git/index.lock")),
	), "writable")
}

func TestARefusedWriteIsToldToTheWorkerAndItsDirector(t *testing.T) {
	r := rig.Shared(t)
	file := r.Path("README.md")
	for _, call := range []scripted.Reply{
		scripted.Write(r.Path("new"), "x"),
		scripted.Tool("write", map[string]any{"file_path": file, "content": "x", "sandbox_permissions": "danger-full-access", "justification": "x"}),
		scripted.Bash("echo x >" + file),
		scripted.Bash("mkdir " + r.Path("new") + " 2>&1 | tail"),
	} {
		w := r.Actor(call, scripted.Bash("git commit --allow-empty -m x"), scripted.Say("All done."))
		r.Troupe("run", "--worktree", w.Brief).Exits(0).Prints("changed: nothing", "\ndenied: ", "your checkout is closed")
		told := w.Requests()[1].LastResult()
		rig.Equal(t, "explanations in "+told, strings.Count(told, "nobody can"), 1)
		rig.Lacks(t, told, "escalat", "the user", "[sandbox")
	}
	w := r.Actor(scripted.Bash(`echo "find: '/proc/1/fd': Permission denied; read-only file system"; touch $TMPDIR/$$; $TMPDIR/$$; rm $TMPDIR/$$`), scripted.Say("Done."))
	rig.Lacks(t, r.Troupe("run", w.Brief).Exits(0).Stdout+w.Last().LastResult(), "denied: ", "sandbox")
}

func TestAFailedSetupOrCheckNamesTheSettingThatMendsIt(t *testing.T) {
	r := rig.Own(t).With("REGISTRY_TOKEN", "open-sesame")
	r.Write("check.sh", `: "${REGISTRY_TOKEN:?is not set}"`)
	r.Write(".troupe.yaml", "setup: mkdir -p ~/tool/cache\ncheck: bash check.sh\nrepairs: 0\n")
	r.Commit("Add a check")
	attempt := func(file string) rig.Result {
		return r.Troupe("run", r.Actor(scripted.Write(file, "x"), scripted.Say("done")).Brief)
	}
	settings := r.State("config.yaml")
	attempt("a").Exits(1).Prints("[setup_failed]", r.Home+"/tool", "`writable` in "+settings)
	r.Configure("writable: [~/tool]\n")
	rig.Lacks(t, attempt("b").Exits(1).Prints("[check_failed]", "cannot see REGISTRY_TOKEN", "`passEnv` in "+settings).Stdout, "writable")
	r.Configure("writable: [~/tool]\npassEnv: [REGISTRY_TOKEN]\n")
	attempt("c").Exits(0).Prints("check passed")
}

func TestACheckHasAWorkersEnvironmentAndShowsBothEndsOfItsOutput(t *testing.T) {
	r := rig.Own(t).With("PLAIN", "from the shell", "MY_Token", "hidden", "DSH_OTHER", "hidden")
	r.Write(r.State("dsh/.env"), "PLAIN=loses\r\nexport QUOTED=\"a # $b\"\r\nBARE=c d # note\r\nFILE_SECRET=hidden\r\n")
	const show = `echo "[$PLAIN|$QUOTED|$BARE|$MY_Token$DSH_OTHER$FILE_SECRET$DEEPSEEK_API_KEY|$NO_COLOR$TERM$PAGER$GIT_PAGER|${GOCACHE:+cache}]"`
	const want = "[from the shell|a # $b|c d||1dumbcatcat|cache]"
	r.Write(".troupe.yaml", "repairs: 0\n")
	r.Commit("No repairs")
	w := r.Actor(scripted.Bash("touch made; "+show), scripted.Say("done"))
	r.Troupe("run", "--check", show+"; seq 1000000; exit 3", w.Brief).Exits(1).Prints("exited with 3", want, "| 1000000")
	rig.Contains(t, w.Last().LastResult(), want)
}
