//go:build slow

package machines

import (
	"fmt"
	"os"
	"testing"

	"troupe/e2e/rig"
)

func TestWorkThatArrivesDuringACheckIsCheckedAheadOnANode(t *testing.T) {
	f := newFleet(t, "")
	n, _ := f.join("far", 1)
	// The check here ends only once the node has checked both workers' files.
	held, seen := holdFile(t), holdFile(t).path
	f.Write(".troupe.yaml", fmt.Sprintf("check: if %s; then test -e one -a -e two && echo both >> %[2]s; "+
		"else flock %[3]s sh -c 'until test -s %[2]s; do sleep 0.1; done'; fi\n", onNode(n), seen, held.path))
	f.Commit("Add a check")
	f.Spawn("--label", "first", f.does("echo one > one").Brief)
	held.awaitTaken()
	f.Spawn("--label", "second", f.does("echo two > two").Brief)
	f.Troupe("wait", "first").Exits(0).Prints("check passed\n")
	f.Troupe("wait", "second").Exits(0).Prints("check passed on far")
	f.Troupe("land").Exits(0).Prints("check passed on far")
	runs, err := os.ReadFile(seen)
	rig.Must(t, err)
	rig.Equal(t, "the node's runs", string(runs), "both\n")
}

func TestWithoutWorkersANodeThatCannotCheckBlamesNobody(t *testing.T) {
	f := newFleet(t, "workers: 0\n")
	bare, _ := f.join("bare", 1)
	// The check on the bare node fails only once the other has joined.
	held, joined := holdFile(t), holdFile(t).path
	f.Write(".troupe.yaml", fmt.Sprintf("check: if %s; then flock %s sh -c 'until test -s %s; do sleep 0.1; done'; exit 127; fi\n", onNode(bare), held.path, joined))
	f.Commit("Add a check")
	f.Spawn("--label", "w", f.does("echo one > one").Brief)
	held.awaitTaken()
	f.join("sound", 1)
	f.Write(joined, "yes")
	f.Troupe("wait", "w").Exits(0).Prints("check passed on sound", "on bare exited with 127", "see whether bare has all that it needs")
}
