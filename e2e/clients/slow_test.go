//go:build slow

package clients

import (
	"strings"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// shows waits for a text on the screen.
func (term *terminal) shows(text string) {
	term.r.T.Helper()
	for expired := time.After(rig.Patience); !strings.Contains(term.text(), text); {
		select {
		case <-term.output.Grown():
		case <-expired:
			term.r.T.Fatalf("the screen never showed %q", text)
		}
	}
}

func (term *terminal) press(keys string) {
	term.r.T.Helper()
	_, err := term.keyboard.WriteString(keys)
	rig.Must(term.r.T, err)
}

// enter types a line. A return that came with it would count as pasted.
func (term *terminal) enter(line string) {
	term.r.T.Helper()
	term.press(line)
	term.shows(line)
	term.press("\r")
}

// finish lets a worker complete, and returns once its outcome is stored.
func finish(r *rig.Rig, w *rig.Actor, label, result string) {
	r.T.Helper()
	w.Next().Reply(scripted.Say(result))
	r.Troupe("wait", label).Exits(0)
}

// awaitLeft waits until the director's list has what another has left.
func (m *model) awaitLeft() {
	m.t.Helper()
	for expired := time.Now().Add(rig.Patience); !strings.Contains(m.call("dsh_list", nil), "owner=gone"); {
		if time.Now().After(expired) {
			m.t.Fatalf("nothing was left: %s", m.Since())
		}
	}
}
