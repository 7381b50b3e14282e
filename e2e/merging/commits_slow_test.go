//go:build slow

package merging

import (
	"os"
	"testing"

	"troupe/e2e/rig"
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
