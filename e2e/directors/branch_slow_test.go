//go:build slow

package directors

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAModelLandsOneWorkerABranchAndUncommittedWork(t *testing.T) {
	r := rig.Shared(t)
	r.Write("draft", "mine")
	c := startMCP(r, r.Dir)
	work := func(label, command string, args object) {
		args["label"], args["task"] = label, r.Actor(scripted.Bash(command), scripted.Say("Done.")).Brief
		c.call("dsh_spawn", args)
		rig.Contains(t, c.call("dsh_wait", object{"runId": label}), "merged: ")
	}
	work("a", "echo >a", object{"branch": "fix"})
	work("b", "echo >b", object{"branch": "fix"})
	work("c", "cp draft copy", object{"uncommitted": true})
	rig.Contains(t, c.call("dsh_land", object{"only": "b"}), " on fix", "worker: b", "waiting: a")
	rig.Equal(t, "the branch", r.Git("ls-tree", "--name-only", "fix"), "README.md\nb")
	rig.Contains(t, c.call("dsh_land", nil), "worker: a", "applied ")
	rig.Equal(t, "the checkout", r.Git("status", "--short")+r.Read("copy"), "?? copy\n?? draftmine")
}
