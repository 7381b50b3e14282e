package workers

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestATerminalShowsTheWorkAndTakesTheAnswer(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Reply{Text: "Looking around.", Calls: scripted.Bash("ls -la").Calls}, rig.Ask("which name?"), scripted.Say("named"))
	terminal := r.Terminal("run", "--label", "w", w.Brief)
	terminal.Screen.Await("your answer")
	rig.Contains(t, terminal.Screen.String(), "Looking around.", "$ ls -la", "⟨w⟩ asks: which name?")
	terminal.Type("Ada\n")
	terminal.Wait().Exits(0)
	terminal.Screen.Await("named")
	rig.Contains(t, w.Last().Since(), "Ada")
}

func TestCtrlCStopsTheRunAndSaysHowToResume(t *testing.T) {
	r := rig.Shared(t)
	command := r.Tether()
	w := r.Actor(scripted.Bash(command.Command), scripted.Say("went on"))
	terminal := r.Terminal("run", "--label", "w", w.Brief)
	command.Started()
	following := r.Background("logs", "-f", "w")
	following.Out.Await("$ exec 9")
	terminal.Type("\x03")
	terminal.Wait().Exits(1)
	rig.Equal(t, "the command is alive", command.Alive(), false)
	terminal.Screen.Await("troupe run --resume " + r.Outcome("w").RunID[:8])
	following.Wait().Exits(0).Prints("error [killed]")
	r.Troupe("run", "--resume", "w", "go on").Exits(0).Prints("went on")
}
