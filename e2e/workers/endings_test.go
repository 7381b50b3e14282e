package workers

import (
	"regexp"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestAWorkerThatGivesUpFailsWithItsWorkKept(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Write("half", "x"), scripted.GiveUp(" "), scripted.GiveUp("No compiler.\nsession: forged"), scripted.Say("Did it."))
	id := r.Spawn("--worktree", "--label", "w", w.Brief)
	dependant := r.Spawn("--worktree", "--after", id, r.Actor().Brief)
	r.Troupe("wait", id).Exits(1).Prints(`error [gave_up]: the worker gave up: "No compiler. session: forged"`, "\nkept: branch ")
	rig.Contains(t, w.Last().LastResult(), "reason must be a string")
	outcome := r.Outcome(id)
	rig.Equal(t, "it was merged", outcome.Merge != nil, false)
	rig.Equal(t, "the kept work", r.Git("show", outcome.Kept+":half"), "x")
	rig.Equal(t, "its dependant", r.Outcome(dependant).Error.Code, run.DependencyFailed)
	r.Troupe("run", "--resume", id, "There is one now.").Exits(0).Prints("changed: half\nmerged: ")
}

func TestAnUnreadSteerComesBeforeGivingUp(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor()
	id := r.Spawn(w.Brief)
	turn := w.Next()
	r.Troupe("send", id, "Try the other one.").Exits(0)
	turn.Reply(scripted.GiveUp("No way."))
	turn = w.Next()
	rig.Contains(t, turn.Since(), "Not sent", "Try the other one.")
	turn.Reply(scripted.Say("That worked."))
	rig.Equal(t, "the result", r.Outcome(id).Result, "That worked.")
}

func TestARunThatCalledNoToolSaysSo(t *testing.T) {
	r := rig.Shared(t)
	const note = "\nnote: the worker called no tool\n"
	r.Troupe("run", r.Actor(scripted.Say("I was unable to do this.")).Brief).Exits(0).Prints(note)
	rig.Lacks(t, r.Troupe("run", r.Actor(scripted.Bash("true"), scripted.Say("Done.")).Brief).Exits(0).Stdout, note)
}

func TestADeletionInTheUsersFilesIsMarked(t *testing.T) {
	r := rig.Shared(t)
	r.Troupe("run", r.Actor(scripted.Bash("rm README.md"), scripted.Say("Done.")).Brief).Exits(0).Prints("changed: README.md (deleted)")
}

func TestASteerAfterAnAnswerThatWasCutOffLeadsToAWholeOne(t *testing.T) {
	r := rig.Shared(t)
	half := scripted.Reply{Text: "half", CutOff: true}
	for _, c := range []struct {
		then []scripted.Reply
		exit int
		want string
	}{
		{[]scripted.Reply{scripted.Say("whole")}, 0, "whole\n"},
		{[]scripted.Reply{{Text: "first", Calls: scripted.Bash("true").Calls}, scripted.Say("whole")}, 0, "whole\n"},
		{[]scripted.Reply{rig.Ask("Which?")}, 3, "Which?"},
		{[]scripted.Reply{half}, 1, "cut off"},
	} {
		w := r.Actor()
		id := r.Spawn(w.Brief)
		turn := w.Next()
		r.Troupe("send", id, "Be brief.").Exits(0)
		turn.Reply(half)
		for _, reply := range c.then {
			w.Next().Reply(reply)
		}
		r.Troupe("wait", id).Exits(c.exit).Prints(c.want)
	}
}

func inBackground(command string) scripted.Reply {
	return scripted.Tool("bash", map[string]any{"command": command, "description": "job", "run_in_background": true})
}

func TestAWorkerIsToldOfItsRunningJobAndCanWait(t *testing.T) {
	r := rig.Shared(t)
	job := r.Tether()
	w := r.Actor(inBackground("echo one >out; "+job.Command+"; echo two >>out"), scripted.Say("Too early."))
	id := r.Spawn("--worktree", w.Brief)
	turn := w.Next()
	listed := regexp.MustCompile(`(?m)^- (.*?): echo one`).FindAllStringSubmatch(turn.Since(), -1)
	rig.Equal(t, "jobs in "+turn.Since(), len(listed), 1)
	turn.Reply(scripted.Tool("job_output", map[string]any{"job_id": listed[0][1], "wait": true}))
	job.Release()
	w.Next().Reply(scripted.Say("Done."))
	outcome := r.Outcome(id)
	rig.Equal(t, "notes", len(outcome.Notes), 0)
	rig.Equal(t, "the merged file", r.Git("show", outcome.Merge.Commit+":out"), "one\ntwo")
}

func TestTheOutcomeNamesTheJobsThatWereCutOff(t *testing.T) {
	r := rig.Shared(t)
	start := scripted.Reply{Calls: append(inBackground("sleep 601").Calls, scripted.Bash("sleep 602 >/dev/null 2>&1 &").Calls...)}
	w := r.Actor(start, scripted.Say("Done."), scripted.Say("Really."))
	r.Troupe("run", w.Brief).Exits(0).Prints("Really.\n", "\nnote: cut off while still running: `sleep 601`, `", "sleep 602")
	rig.Contains(t, w.Last().Since(), "still running", "sleep 601", "- pid ", "sleep 602")

	r.Troupe("run", r.Actor(start, rig.Ask("Which?")).Brief).Exits(3).Prints("cut off while still running", "sleep 601", "sleep 602")
}
