//go:build slow

package top

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAUserLandsOnlyOneWorkerOnItsBranch(t *testing.T) {
	r := rig.Own(t)
	for _, name := range []string{"first", "second"} {
		r.Troupe("run", "--label", name, "--branch", "fix", r.Actor(scripted.Write(name, "\n"), scripted.Say("wrote it")).Brief).Exits(0)
	}
	top := open(t, r, "top")
	top.shows("waits to be landed on fix")
	top.choose("second")
	top.Type("o")
	top.shows("land only this worker on fix? [y/N]")
	top.Type("y")
	top.shows("worker: second")
	rig.Equal(t, "the branch", r.Git("ls-tree", "--name-only", "fix"), "README.md\nsecond")
}
