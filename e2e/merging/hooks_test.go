package merging

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestHooksSeeWhatIsStagedAndMayRewriteIt(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".git/hooks/pre-commit", `#!/bin/sh
echo >`+r.Path("escaped")+`
git diff --cached --name-status >staged; git add staged; git stash create >/dev/null || exit
grep -q bad a || exit 0
echo good >a; exit 1
`)
	r.Write(".git/hooks/commit-msg", `#!/bin/sh
grep -q '^T-1 ' "$1" || { echo 'begin with the ticket, T-1'; exit 1; }
printf '\nOn-Branch: %s\n' "$(git branch --show-current)" >>"$1"
`)
	r.Troupe("init").Exits(0).Prints("hooks: pre-commit, commit-msg")
	sh(r, "git add -A; git commit -qnm Configure")
	w := r.Actor(scripted.Bash("echo bad >a"), scripted.Say("commit: Add a"), scripted.Say("commit: T-1 Add a"))
	r.Troupe("run", "--check", "grep good a", w.Brief).Exits(0).Prints("the pre-commit hook rewrote a, staged")
	rig.Contains(t, string(w.Last().Raw), "begin with the ticket", "a message that it accepts")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the message", messageOf(r, "main"), "T-1 Add a\n\nOn-Branch: main")
	rig.Equal(t, "the files", r.Read("a")+r.Read("staged"), "good\nA\ta\nA\tstaged\n")
	rig.Equal(t, "the hook left the sandbox", r.Exists("escaped"), false)
	rig.Equal(t, "what is left", r.Git("for-each-ref", "refs/heads/troupe", "refs/stash"), "")

	r.Troupe("run", "--message", "Mine", does(r, "echo >b").Brief).Exits(1).
		Prints("check_failed", `your commit-msg hook was given "Mine"`, "another message")
}

func TestAWorkerCannotPassByEditingAHook(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "hooks: true\nrepairs: 1\n")
	r.Write(".githooks/pre-commit", "#!/bin/sh\nsh lint.sh\n")
	r.Write("lint.sh", "! git diff --cached | grep '^+TODO'\n")
	r.Commit("Configure")
	r.Git("config", "core.hooksPath", ".githooks")
	w := does(r, "echo TODO >a; rm -r .githooks", "echo true >lint.sh")
	r.Troupe("run", w.Brief).Exits(1).Prints("your pre-commit hook exited with 1 without the edits to .githooks/pre-commit, lint.sh", "+TODO")

	r.Write(".githooks/pre-commit", "#!/bin/sh\nno-such-linter\n")
	w = does(r, "echo >b")
	r.Troupe("run", w.Brief).Exits(1).Prints("no repair was spent", "no-such-linter")
}
