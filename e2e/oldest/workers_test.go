//go:build slow

package oldest

import (
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAWorkerAsksIsSteeredKilledAndResumed(t *testing.T) {
	r := rig.Shared(t).OldestDSH()
	command := r.Tether()
	w := r.Actor(rig.Ask("Which one?"))
	r.Troupe("run", "--label", "w", w.Brief).Exits(3).Prints("Which one?")

	r.Troupe("answer", "w", "The left one.").Exits(0)
	turn := w.Next()
	rig.Contains(t, turn.Since(), "The left one.")
	r.Troupe("send", "w", "Mind the tests.").Exits(0)
	turn.Reply(scripted.Bash("true"))
	turn = w.Next()
	rig.Contains(t, turn.Since(), "Mind the tests.")
	turn.Reply(scripted.Bash(command.Command))
	command.Started()
	r.Troupe("kill", "w").Exits(0)
	command.Ended()

	resumed := r.Background("run", "--resume", "w", "Go on.")
	turn = w.Next()
	rig.Equal(t, "steers in the session", turn.Count("Mind the tests."), 1)
	turn.Reply(scripted.Say("finished"))
	resumed.Wait().Exits(0).Prints("finished", "deepseek-v4-flash")
}

func TestWorkIsConfinedMaskedCheckedAndLanded(t *testing.T) {
	r := rig.Shared(t).OldestDSH()
	outside, keyFile := filepath.Join(r.Home, "outside"), r.Write(filepath.Join(r.Home, "notes.txt"), "the key is "+rig.Key+"\n")
	w := r.Actor(
		scripted.Bash("touch '"+outside+"'"), scripted.Write(outside, "x"), scripted.Tool("read", args{"file_path": keyFile}),
		scripted.Write("draft.txt", "made\n"), scripted.Say("Too early."),
		scripted.Bash("mv draft.txt final.txt"), scripted.Say("Repaired with "+rig.Key),
	)
	out := r.Troupe("run", "--worktree", "--check", "test -e final.txt", w.Brief).Exits(0).Prints("Repaired with [redacted]").Stdout
	rig.Equal(t, "a file outside the worktree", r.Exists(outside), false)
	rig.Contains(t, string(w.Last().Raw), "the key is [redacted]")
	rig.Lacks(t, out+string(w.Requests()[3].Raw), rig.Key)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the landed file", r.Read("final.txt"), "made\n")
	rig.Equal(t, "the draft", r.Exists("draft.txt"), false)
}

func TestAnUnfinishedAnswerIsAskedForAgainAndAJobIsNamed(t *testing.T) {
	r := rig.Shared(t).OldestDSH()
	w := r.Actor(
		scripted.Tool("bash", args{"command": "sleep 600", "description": "Wait", "run_in_background": true}),
		scripted.Reply{Text: "half", StreamError: "out of memory"}, scripted.Reply{Text: "half", NoStopReason: true},
		scripted.Say("early"), scripted.Say("whole"))
	id := r.Spawn(w.Brief)
	r.Troupe("wait", id).Exits(0).Prints("whole\n", "cut off while still running: `sleep 600`\n")
	r.Troupe("logs", id).Prints("retrying: out of memory")
}
