package workers

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestWaitShowsAQuestionThatBlocksItsRunAndOutwaitsOneThatWasRead(t *testing.T) {
	r := rig.Shared(t)
	asker, slow := r.Actor(rig.Ask("Which one?")), r.Actor()
	r.Spawn("--label", "lexer", asker.Brief)
	r.Spawn("--label", "parser", "--after", "lexer", r.Actor().Brief)
	r.Troupe("wait", "parser").Exits(3).Prints("Which one?")

	r.Spawn(slow.Brief)
	turn := slow.Next()
	r.Troupe("wait", "--timeout", "0").Exits(4).Prints("still running")
	turn.Reply(scripted.Say("finished"))
	r.Troupe("wait").Exits(0).Prints("finished")
	r.Troupe("wait").Exits(3).Prints("Which one?")
}

func TestARefusedResumeLeavesAnInterruptedRunAlone(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor()
	id := r.Spawn(w.Brief)
	w.Next().Reply(scripted.Bash("true"))
	w.Next()
	r.Troupe("daemon", "stop").Exits(0)

	otherAccount := r.With("DEEPSEEK_API_KEY", rig.Key+"-other")
	otherAccount.Spawn("--label", "taken", r.Actor().Brief)
	otherAccount.Troupe("spawn", "--resume", id, "--label", "taken", "Go on.").Exits(1).Warns("label_in_use")
	otherAccount.Troupe("list").Exits(0).Prints(id + " state=interrupted")
}

func TestADSHThatHangsAsItBootsHoldsUpNoOther(t *testing.T) {
	r := rig.Own(t)
	boot := r.Tether()
	hung := r.With("DSH_BINARY", r.Write("hung-dsh", "#!/bin/bash\n"+boot.Command+"\n")).Background("spawn", "Anything.")
	boot.Started()
	r.Troupe("run", r.Actor(scripted.Say("served")).Brief).Exits(0)
	rig.Equal(t, "what the spawn on the hung DSH has said", hung.Err.String(), "")
}
