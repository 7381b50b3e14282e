//go:build slow

package top

import (
	"net/http"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestTheDashboardInterruptsACommandAndShowsAPause(t *testing.T) {
	r := rig.Own(t)
	r.Configure("workers: 1\n")
	command := r.Tether()
	w := r.Actor(scripted.Bash("echo so''far; " + command.Command))
	r.Spawn("--label", "first", w.Brief)
	r.Spawn("--label", "second", r.Actor().Brief)
	command.Started()
	top := open(t, r, "top")
	top.shows("first")
	top.choose("first")
	top.Type("iuse tabs\r")
	command.Ended()
	turn := w.Next()
	rig.Contains(t, turn.Since(), "sofar", "use tabs")

	busy := scripted.Fail(http.StatusServiceUnavailable, "busy")
	busy.Header = http.Header{"Retry-After": {"600"}}
	turn.Reply(busy)
	top.Type("/\x15\r")
	top.shows("first", "running", "paused: deepseek-official is failing")
	top.shows("second", "queued", "waits for a free slot, while")
}
