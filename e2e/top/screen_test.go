package top

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"

	"troupe/e2e/rig"
)

// screen is what a terminal emulator makes of troupe's output.
type screen struct {
	*rig.Terminal
	t        *testing.T
	emulator *vt.Emulator
	fed      int
}

func open(t *testing.T, r *rig.Rig, args ...string) *screen {
	s := &screen{Terminal: r.With("TERM", "xterm-256color").Terminal(args...), t: t, emulator: vt.NewEmulator(80, 24)}
	go func() { _, _ = io.Copy(io.Discard, s.emulator) }() // its answers to queries
	return s
}

func (s *screen) String() string {
	output := s.Screen.String()
	_, _ = s.emulator.WriteString(output[s.fed:])
	s.fed = len(output)
	return s.emulator.String()
}

// shows waits for the screen to have the texts, in this order.
func (s *screen) shows(texts ...string) {
	s.t.Helper()
	for expired := time.After(rig.Patience); !inOrder(s.String(), texts); {
		select {
		case <-s.Screen.Grown():
		case <-expired:
			s.t.Fatalf("%q never showed; the screen is:\n%s", texts, s)
		}
	}
}

func inOrder(text string, parts []string) (found bool) {
	for _, part := range parts {
		if _, text, found = strings.Cut(text, part); !found {
			break
		}
	}
	return found
}

// choose selects a worker, wherever it is listed.
func (s *screen) choose(label string) {
	s.t.Helper()
	s.Type("/\x15" + label + "\r")
	s.shows("> "+label, "/"+label+" 1 of 1", "q quit")
}
