package team

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestALeadIsListedAnsweredSteeredAndKilledLikeAnyRun(t *testing.T) {
	r := rig.Shared(t)
	l, worker := newLead(r), r.Actor()
	p := r.Background("team", l.Brief)
	l.receives()
	r.Write(".troupe.yaml", "team: {treshold: 1}") // applies from the next spawn
	l.does(l.large(), formed)
	r.Troupe("list").Exits(0).Prints("state=running", "kind=lead")
	r.Write(".troupe.yaml", "")
	r.Troupe("wait").Exits(1).Warns("no active runs")
	r.Troupe("run", "--label", "lead", r.Actor(scripted.Say("Not the Lead.")).Brief).Exits(0)
	l.does(spawn("w", worker), "started")
	asking := worker.Next()
	l.current.reply <- scripted.Tool("ask_user", args{"question": "Tabs or spaces?"})
	p.Wait().Exits(3)

	r.Troupe("wait", "lead").Exits(3).Prints("Tabs or spaces?")
	screen := r.Terminal("top")
	screen.Screen.Await("Tabs or spaces?")
	screen.Type("q")
	asking.Reply(rig.Ask("Which file?"))
	r.Troupe("wait", "w").Exits(3)
	r.Troupe("answer", "w", "Any.").Exits(0) // it stays the Lead's
	worker.Next()
	r.Troupe("answer", "lead", "Tabs.").Exits(0)
	l.receives("Tabs.")
	l.says("Waiting.")
	r.Troupe("send", "lead", "And be quick.").Exits(0)
	l.receives("And be quick.")
	r.Troupe("logs", "lead").Exits(0).Prints("dsh_spawn", "Tabs.")

	p = r.Background("team", "--resume")
	p.Out.Await("And be quick.")
	r.Troupe("kill", "lead").Exits(0).Prints("killed (was running)", "goes on\nkill ")
	rig.Lacks(t, p.Wait().Exits(1).Stdout, "is running")
	rig.Equal(t, "its worker", r.Outcome("w").State(), run.Killed)
}
