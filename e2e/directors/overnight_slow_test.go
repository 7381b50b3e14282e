//go:build slow

package directors

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAnMCPClientInterruptsACommand(t *testing.T) {
	r := rig.Shared(t)
	command := r.Tether()
	c, w := startMCP(r, ""), r.Actor(scripted.Bash("echo so''far; "+command.Command))
	c.call("dsh_spawn", object{"task": w.Brief, "label": "w"})
	command.Started()
	c.call("dsh_send", object{"runId": "w", "text": "use tabs", "interrupt": true})
	command.Ended()
	turn := w.Next()
	rig.Contains(t, turn.Since(), "sofar", "use tabs")
	turn.Reply(scripted.Say("Done."))
	rig.Contains(t, c.call("dsh_wait", object{"runId": "w", "waitMs": 100_000}), "Done.")
}

func TestRemedyOfADirectorThatStayedAway(t *testing.T) {
	r := rig.Own(t)
	r.Configure("lease: 50ms\n")
	leave := func(label string) (*rig.Actor, string) {
		c, w := startMCP(r, ""), r.Actor(scripted.Bash("echo >$RANDOM$RANDOM"))
		id := runID.FindString(c.call("dsh_spawn", object{"task": w.Brief, "label": label, "worktree": true}))
		w.Next()
		c.quit()
		r.Troupe("wait", id).Exits(1).Prints("error [owner_gone]", "retry it")
		return w, id
	}

	w, id := leave("tests")
	next := startMCP(r, "")
	next.call("dsh_spawn", object{"resumeFromRunId": id})
	w.Next().Reply(scripted.Say("Done."))
	rig.Contains(t, next.call("dsh_wait", object{"waitMs": 100_000}), "⟨tests⟩ finished: Done.", "merged: ")
	next.quit()

	// Two directors used one label, and the shell can have it only once.
	first, _ := leave("docs")
	second, id := leave("docs")
	other, _ := leave("other")
	r.Troupe("retry", "--failed").Exits(0).Prints("docs goes on", "other goes on", "not retried: docs: ", "troupe retry "+id[:8]+" --label NAME")
	r.Troupe("retry", id[:8], "--label", "docs2").Exits(0)
	for _, w := range []*rig.Actor{first, second, other} {
		w.Next().Reply(scripted.Say("Done."))
	}
	r.Troupe("wait", "--all").Exits(0).Prints("Waits to land (3)")
}
