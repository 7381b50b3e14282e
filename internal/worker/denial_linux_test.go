package worker

import (
	"strings"
	"testing"
)

func TestARefusedTerminalIsNamedWithItsRemedy(t *testing.T) {
	p := scratchPlace(t)
	p.Launch.Env["PATH"] = "" // without bwrap, the sandbox is Landlock
	for _, output := range []string{
		"    raise OSError('out of pty devices')\nOSError: out of pty devices", "script: failed to create pseudo-terminal: Permission denied",
		"open /dev/ptmx: permission denied", "Error: forkpty(3) failed.",
	} {
		if got := p.Remedy("make", 1, output); !strings.Contains(got, "install bubblewrap, or add /dev/ptmx and /dev/pts to `writable`") {
			t.Errorf("%s: got %q", output, got)
		}
	}
	p.Config.Writable = []string{"/dev/ptmx", "/dev/pts"}
	if got := p.Remedy("make", 1, "OSError: out of pty devices"); got != "" {
		t.Errorf("they are granted, and got %q", got)
	}
}
