//go:build bubblewrap

package sandbox

import (
	"os/exec"
	"testing"
)

// scripts/test-bubblewrap provides bwrap.
func TestBubblewrapIsChosenAndConfines(t *testing.T) {
	bwrap, err := exec.LookPath("bwrap")
	must(t, err)
	s, err := Choose(bwrap, t.TempDir())
	if err != nil || s.Kind != Bubblewrap {
		t.Fatalf("chose %v, %v", s, err)
	}
	checkConfines(t, s, s.Refusal())
	for _, writable := range [][]string{nil, {"/dev/ptmx", "/dev/pts"}} {
		if ok, output := succeeds(t, s, Policy{Writable: writable}, "/", "exec 3<>/dev/ptmx"); !ok {
			t.Errorf("no pseudo-terminal with %q: %s", writable, output)
		}
	}
}
