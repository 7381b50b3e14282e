//go:build slow

package merging

import (
	"os"
	"strings"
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
	w := r.Actor(scripted.Bash("echo >a"), scripted.Say("commit: Add the file a"), scripted.Bash("echo more >>b"), scripted.Say("commit: Extend b"), done)
	r.Troupe("run", "--worktree", "--label", "a", w.Brief).Exits(0)
	merged(r, "b", "echo >b")
	r.Troupe("run", "--resume", "a", "--message", "Make a", "more").Exits(0)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the history", r.Git("log", "--format=%s"), "Extend b\nUpdate b\nMake a\nStart")
	r.Troupe("run", "--resume", "a", "--message", "Too late", "change nothing").Exits(0).Prints("the message was not used")
}

func TestNoSecretReachesACommitByAReplyOrAHook(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "hooks: true\ncopy: [local.conf]\nsetup: touch built\n")
	r.Write(".gitignore", "local.conf\n")
	r.Commit("Configure")
	r.Write("local.conf", "mine\n")
	r.Write(".git/hooks/pre-commit", "#!/bin/sh\necho A=1 >.env; git add -A\n")
	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	w := r.Actor(scripted.Bash("echo >.gitignore"), scripted.Say("commit: Forget "+token))
	r.Troupe("run", w.Brief+" Forget "+token).Exits(0).Prints("though the pre-commit hook staged it: .env")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", filesOn(r, "main"), ".gitignore .troupe.yaml README.md")
	rig.Contains(t, messageOf(r, "main"), "Forget [redacted")
}

func TestUncommittedWorkIsJudgedWithTheUsersOwnSettings(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "hooks: true\nrepairs: 0\n")
	r.Write(".prettierrc", "old\n")
	r.Commit("Configure")
	sh(r, "echo new >.prettierrc; echo mine >README.md; git update-index --skip-worktree README.md")
	r.Write(".git/hooks/pre-commit", "#!/bin/sh\ngrep new .prettierrc\n")
	r.Troupe("run", "--uncommitted", does(r, "echo >a").Brief).Exits(0).Warns("won't see your edits to README.md, which")
}

func TestOneBranchsRefusalHoldsUpNoOtherPush(t *testing.T) {
	r := rig.Shared(t)
	sh(r, "git lfs install --local; git lfs track '*.bin'; git add -A; git commit -qm Track")
	origin := withRemote(r)
	r.Write("draft", "private")
	merged(r, "private", "echo >p", "--uncommitted")
	plain := merged(r, "plain", "echo >a")
	merged(r, "large", "echo large >a.bin", "--branch", "large")
	r.Troupe("land", "--pr").Exits(1).Prints("to large on origin").Warns("git push origin "+plain.Merge.Branch+":NAME", "no commit to push")
	sh(origin, "grep -rq large lfs/objects")

	sh(r, "git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey \"$PWD/.git/key\"")
	merged(r, "signed", "echo >s", "--branch", "signed")
	r.Troupe("land", "--pr", "signed").Exits(1).Warns("signed was not pushed, as the commits are not signed")
	sh(r, "ssh-keygen -q -t ed25519 -N '' -f .git/key; git rebase -q --force-rebase --gpg-sign main signed")
	r.Troupe("land", "--pr", "signed").Exits(0).Prints("to signed on origin")
}
