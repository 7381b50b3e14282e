package compat

import (
	"os/exec"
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
	// The words tell which sandbox DSH chose.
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
