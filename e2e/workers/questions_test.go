package workers

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestAnswerAndResumeKeepTheHistoryAcrossDaemons(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor(scripted.Bash("echo $((6*7))"), rig.Ask("tabs or spaces?"), scripted.Say("used tabs"), scripted.Say("resumed"))
	r.Troupe("run", "--label", "w", "--model", "deepseek-official/deepseek-v4-pro:max", w.Brief).
		Exits(3).Prints("tabs or spaces?\n").Warns("troupe answer")
	asked := r.Outcome("w")
	rig.Equal(t, "requests until the question", len(w.Requests()), 2)
	r.Troupe("list").Prints("state=need_input")
	r.Troupe("wait").Exits(3)

	r.Troupe("daemon", "stop").Exits(0)
	r.Troupe("answer", "w", "tabs").Exits(0).Prints("answered " + asked.RunID + " -> ")
	answered := r.Outcome("w")
	rig.Equal(t, "the session", answered.SessionID, asked.SessionID)
	rig.Equal(t, "the model", answered.Model.String(), "deepseek-official/deepseek-v4-pro:max")
	rig.Equal(t, "the earlier tool result is there", w.Last().Has("42"), true)
	rig.Contains(t, w.Last().Since(), "tabs")

	r.Write("sub/file", "")
	r.In("sub").Troupe("run", "--resume", asked.RunID, "more").Exits(0).
		Prints("resumed", "deepseek-flash:high", asked.SessionID).Warns("label=w")
	rig.Equal(t, "steps in the history", w.Last().Step(), 3)
	rig.Lacks(t, string(w.Last().Raw), r.Path("sub"))
	r.Troupe("list").Prints("no active runs")
}

func TestOneOfTwoAnswersWins(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(rig.Ask("which?"))
	id := r.Spawn("--label", "w", w.Brief)
	r.Troupe("wait", id).Exits(3)
	left, right := r.Background("answer", id, "go left"), r.Background("answer", "w", "go right")
	results := []rig.Result{left.Wait(), right.Wait()}
	slices.SortFunc(results, func(a, b rig.Result) int { return a.Code - b.Code })
	results[0].Exits(0)
	results[1].Exits(1).Warns("already answered")
	turn := w.Next()
	rig.Equal(t, "answers in the context", turn.Count("go left")+turn.Count("go right"), 1)
	r.Troupe("run", "--resume", id, "twice").Exits(1).Warns("[resume_busy]")
}

func TestABadQuestionGoesBackToTheModel(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Tool("ask_director", map[string]any{"question": 5}), rig.Ask("really?"))
	r.Troupe("run", w.Brief).Exits(3).Prints("really?")
	rig.Contains(t, w.Last().LastResult(), "question must be a string")
}

func TestARunKilledAtOnceCanBeResumed(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor()
	id := r.Spawn(w.Brief)
	r.Troupe("kill", id).Exits(0).Prints("kill " + id + ": killed (")
	r.Troupe("kill", id).Exits(0).Prints("not killed (")
	resumed := r.Spawn("--resume", id, "go on")
	turn := w.Next()
	if !turn.Has("go on") {
		turn = w.Next()
	}
	turn.Reply(scripted.Say("ok"))
	rig.Equal(t, "the result", r.Outcome(resumed).Result, "ok")
}

func TestADamagedOrMissingSessionIsNamed(t *testing.T) {
	r := rig.Own(t)
	r.Troupe("run", "--resume", "nobody", "x").Exits(1).Warns("[resume_not_found]")
	r.Troupe("run", "--label", "w", r.Actor(scripted.Say("ok")).Brief).Exits(0)
	r.Troupe("daemon", "stop").Exits(0)
	logs, err := fs.Glob(os.DirFS(r.State("dsh/sessions")), "*/*/session.*.zstd")
	rig.Must(t, err)
	log := r.Write(filepath.Join(r.State("dsh/sessions"), logs[0]), "not a session\n")
	rig.Equal(t, "damaged", r.Outcome(r.Spawn("--resume", "w", "x")).Error.Code, run.ResumeCorrupt)
	rig.Must(t, os.RemoveAll(filepath.Dir(log)))
	rig.Equal(t, "missing", r.Outcome(r.Spawn("--resume", "w", "x")).Error.Code, run.ResumeNotFound)
}

func TestAnAnswerToASessionThatAnotherDSHHasOpenKeepsTheQuestion(t *testing.T) {
	r := rig.Own(t).UserDSH()
	w := r.Actor(rig.Ask("which?"))
	asked := rig.Decode[run.Envelope](r.Troupe("run", "--json", w.Brief).Exits(3))
	other := r.Start(r.With("DSH_TELEMETRY_DISABLED", "1").
		Command(rig.Runtime.Program, "--profile", "headless", "--session-id", asked.SessionID, "have a look"))
	looking := w.Next()

	r.Troupe("answer", asked.RunID, "too early").Exits(1).Warns("[resume_busy]", "dsh web", asked.SessionID)
	r.Troupe("list").Prints("state=need_input")
	looking.Reply(scripted.Say("looked"))
	other.Wait().Exits(0)

	r.Troupe("answer", asked.RunID, "the left one").Exits(0)
	turn := w.Next()
	rig.Contains(t, turn.Since(), "the left one")
	rig.Equal(t, "the refused answer is there", turn.Has("too early"), false)
}
