package merging

import (
	"testing"

	"troupe/e2e/rig"
)

func TestALandingSignsWhenGitWouldAndSaysIfItCouldNot(t *testing.T) {
	r := rig.Shared(t)
	sh(r, `ssh-keygen -q -t ed25519 -N '' -f .git/key; echo "troupe@localhost $(cat .git/key.pub)" >.git/signers
		git config commit.gpgSign yes; git config gpg.format ssh
		git config user.signingKey "$PWD/.git/key"; git config gpg.ssh.allowedSignersFile "$PWD/.git/signers"`)
	merged(r, "a", "echo >a")
	merged(r, "b", "echo >b")
	landing := r.Troupe("land").Exits(0).Prints("landed " + r.Git("rev-parse", "main"))
	rig.Lacks(t, landing.Stdout, "not signed")
	rig.Equal(t, "the signatures", r.Git("log", "--format=%G? %s"), "G Update b\nG Update a\nN Start")

	merged(r, "c", "echo >c")
	sh(r, "mv .git/key .git/away")
	r.Troupe("land").Exits(0).Prints("note: the commits are not signed (", "git rebase --force-rebase --gpg-sign ")
	rig.Equal(t, "the last commit", r.Git("log", "-1", "--format=%G? %s"), "N Update c")
}
