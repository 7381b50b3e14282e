package merging

import (
	"fmt"
	"testing"

	"troupe/e2e/rig"
)

func TestOlderMergedWorkersGiveUpTheirDiskAndLoseNothing(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".gitignore", "node_modules\nnotes\n")
	r.Write(".troupe.yaml", "setup: mkdir -p node_modules; echo 7 >node_modules/seven\n")
	r.Commit("Add a setup")
	const followUp = "cat node_modules/seven >>"
	plain := does(r, "echo one >plain; echo 8 >node_modules/seven", followUp+"plain")
	noted := does(r, "echo two >noted; echo precious >notes", "cat notes >>noted; "+followUp+"noted")
	r.Troupe("run", "--worktree", "--label", "plain", plain.Brief).Exits(0)
	r.Troupe("run", "--worktree", "--label", "noted", noted.Brief).Exits(0)
	for i := range 4 {
		merged(r, fmt.Sprint("w", i), fmt.Sprint("touch w", i))
	}
	r.Troupe("gc").Exits(0)
	rig.Equal(t, "the oldest has a directory", r.Exists(worktreeOf(r, "plain").Dir), false)
	rig.Equal(t, "one with an ignored file has dependencies", worktreeOf(r, "noted").Exists("node_modules"), false)
	rig.Equal(t, "one of the latest has dependencies", worktreeOf(r, "w0").Exists("node_modules"), true)
	r.Troupe("diff", "plain").Prints("+one")

	r.Troupe("run", "--resume", "plain", "Go on.").Exits(0).Prints("changed: plain\n")
	rig.Contains(t, fmt.Sprint(plain.Last().Messages), "Your worktree was made again")
	r.Troupe("run", "--resume", "noted", "Go on.").Exits(0)
	r.Troupe("drop", "w0").Exits(0)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", r.Read("plain")+r.Read("noted"), "one\n7\ntwo\nprecious\n7\n")
	rig.Equal(t, "the files", filesOn(r, "HEAD"), ".gitignore .troupe.yaml README.md noted plain w1 w2 w3")
	rig.Lacks(t, r.Git("branch"), "workers/plain", "workers/w1")
}
