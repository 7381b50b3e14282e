//go:build slow

package oldest

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestInterruptsCompactionAndLoops(t *testing.T) {
	r := rig.Own(t).OldestDSH()
	r.Write("AGENTS.md", "the root's rule\n")
	command := r.Tether()
	look := scripted.Tool("read", map[string]any{"file_path": "missing"})
	w := r.Actor(scripted.Reply{Text: strings.Repeat("a thought ", 1000), Calls: scripted.Bash("trap '' TERM; echo so far; " + command.Command).Calls})
	id := r.Spawn(w.Brief)
	command.Started()
	r.Troupe("send", "--interrupt", id, "mind the edges").Exits(0)
	turn := w.Next()
	command.Ended()
	rig.Contains(t, turn.Since(), "so far", "The director interrupted", "mind the edges")
	turn.Reply(look)
	w.Next().Reply(scripted.Fail(400, "This model's maximum context length is 65536 tokens"))
	w.Next().Reply(scripted.Say("terse"))
	turn = w.Next()
	for _, text := range []string{"terse", w.Brief, "mind the edges", "the root's rule"} {
		rig.Equal(t, "copies of "+text, turn.Count(text), 1)
	}
	turn.Reply(look)
	for range 15 {
		w.Next().Reply(look)
	}
	rig.Equal(t, "the code", r.Outcome(id).Error.Code, run.Stuck)
}
