package faults

import (
	"os"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestACrashNeitherHidesALoopNorUndoesGivingUp(t *testing.T) {
	r := rig.Own(t)
	r.Write(".gitattributes", "slow filter=slow\n")
	r.Commit("Start")
	committing := r.Tether()
	r.Git("config", "filter.slow.clean", "if mkdir "+r.Dir+"-once 2>/dev/null; then bash -c '"+committing.Command+"'; fi; cat")
	look := scripted.Tool("read", map[string]any{"file_path": "missing"})
	looper, quitter := r.Actor(), r.Actor(scripted.Write("slow", "half\n"), scripted.GiveUp("no way"), scripted.Say("all is well"))
	looping := r.Spawn("--worktree", looper.Brief)
	for range 12 {
		looper.Next().Reply(look)
	}
	looper.Next()
	quitting := r.Spawn("--worktree", quitter.Brief)
	committing.Started()
	signal(t, r.Status().PID, os.Kill)
	committing.Release()

	rig.Equal(t, "the code after giving up", r.Outcome(quitting).Error.Code, run.GaveUp)
	rig.Equal(t, "requests after giving up", len(quitter.Requests()), 2)
	for range 5 {
		looper.Next().Reply(look)
	}
	rig.Equal(t, "the code of the loop", r.Outcome(looping).Error.Code, run.Stuck)
	rig.Equal(t, "warnings", looper.Last().Count("going round without progress"), 1)
}
