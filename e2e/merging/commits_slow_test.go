//go:build slow

package merging

import (
	"os"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func killDaemon(r *rig.Rig) {
	pid := r.Status().PID
	if pid <= 1 {
		r.T.Fatalf("the daemon has the pid %d", pid)
	}
	daemon, err := os.FindProcess(pid)
	rig.Must(r.T, err)
	rig.Must(r.T, daemon.Kill())
}

func TestACrashInAHookOrInGnuPGLeavesOneSignedCommit(t *testing.T) {
	keys, err := os.MkdirTemp("/tmp", "gpg") // short, for its agent's socket
	rig.Must(t, err)
	r := rig.Own(t).With("GNUPGHOME", keys)
	t.Cleanup(func() { sh(r, `gpgconf --kill gpg-agent; rm -r "$GNUPGHOME"`) })
	inHook, inSigner := r.Tether(), r.Tether()
	const hook, signer = "#!/bin/sh\necho good >a; git add a\n", "#!/bin/sh\nexec gpg \"$@\"\n"
	r.Write(".troupe.yaml", "hooks: true\n")
	r.Commit("Configure")
	r.Write(".git/hooks/pre-commit", "#!/bin/bash\n"+inHook.Command)
	r.Write(".git/signer", "#!/bin/bash\n"+inSigner.Command+"; exit 1")
	sh(r, `gpg -q --batch --passphrase '' --quick-gen-key 'Me <me@example.invalid>' ed25519; gpgconf --kill gpg-agent
		git config user.name Me; git config user.email me@example.invalid; git config commit.gpgSign true; git config gpg.program "$PWD/.git/signer"`)

	w := does(r, "echo bad >a")
	working := r.Background("run", w.Brief)
	inHook.Started()
	r.Write(".git/hooks/pre-commit", hook)
	killDaemon(r)
	inHook.Ended()
	working.Wait().Exits(0).Prints("the pre-commit hook rewrote a")

	landing := r.Background("land")
	inSigner.Started()
	r.Write(".git/signer", signer)
	killDaemon(r)
	landing.Wait().Exits(0).Prints("landed ")
	inSigner.Release()
	inSigner.Ended()
	rig.Equal(t, "the history", r.Git("log", "--format=%G? %s"), "G Update a\nN Configure\nN Start")
	rig.Equal(t, "the file", r.Read("a"), "good\n")
	rig.Equal(t, "requests", len(w.Requests()), 2)
}

func TestHooksRunOnceOnReviewedWorkAndNotOnTestsThatComeFirst(t *testing.T) {
	r := withTests(rig.Shared(t), "hooks: true\nrepairs: 0\n")
	r.Write(".git/hooks/pre-commit", "#!/bin/sh\nsh check.sh && echo >>runs && git add runs\n")
	w := r.Actor(writeTest, scripted.Say("commit: Add a test"), solve, scripted.Say("commit: Give the right answer"), approve)
	r.Troupe("run", "--tests-first", "--review", strong, w.Brief).Exits(0)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the message", messageOf(r, "main"), "Give the right answer")
	rig.Equal(t, "the hook's runs", r.Read("runs"), "\n")
}

func TestAFollowUpThatCannotFoldHasItsOwnMessage(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Bash("echo >a"), scripted.Say("commit: Add the file a"), scripted.Bash("echo more >>b"), scripted.Say("commit: Extend b"))
	r.Troupe("run", "--worktree", "--label", "a", w.Brief).Exits(0)
	merged(r, "b", "echo >b")
	r.Troupe("run", "--resume", "a", "more").Exits(0)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the history", r.Git("log", "--format=%s"), "Extend b\nUpdate b\nAdd the file a\nStart")
}
