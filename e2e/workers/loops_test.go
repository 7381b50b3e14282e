package workers

import (
	"context"
	"regexp"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

const loopWarning = "going round without progress"

var jobID = regexp.MustCompile(`bash-[0-9a-f]{16}`)

func TestAWorkerThatGoesRoundIsToldOnceAndThenStuck(t *testing.T) {
	r := rig.Shared(t)
	r.Write("README", "a project\n")
	r.Commit("Start")
	w := r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
		switch {
		case request.Has("a hint"):
			return scripted.Say("done")
		case request.Step() == 0:
			return scripted.Write("work.txt", "half\n")
		case request.Step()%2 == 0:
			return scripted.Tool("read", map[string]any{"file_path": "work.txt"})
		}
		return scripted.Bash(`echo "FAIL in 0.${RANDOM}s, pid $$, see $(mktemp -u)"; exit 1`)
	})
	id := r.Spawn("--worktree", w.Brief)
	outcome := r.Outcome(id)
	rig.Equal(t, "the code", outcome.Error.Code, run.Stuck)
	rig.Contains(t, outcome.Error.Message, "`read work.txt`")
	rig.Equal(t, "the work that is kept", r.Git("show", outcome.Kept+":work.txt"), "half")
	rig.Equal(t, "requests, and warnings", [2]int{len(w.Requests()), w.Last().Count(loopWarning)}, [2]int{19, 1})
	r.Troupe("logs", id).Prints(loopWarning)
	r.Troupe("run", "--resume", id, "a hint").Exits(0)
}

func TestAWorkerNearItsBudgetIsToldOnceToWrapUp(t *testing.T) {
	r := rig.Shared(t)
	r.Write("file", "text\n")
	look := func(tokens int) scripted.Reply {
		reply := scripted.Tool("read", map[string]any{"file_path": "file"})
		reply.Usage = scripted.Usage{Input: tokens}
		return reply
	}
	w := r.Actor(look(500_000), look(500_000), look(10), scripted.Say("done"))
	r.Troupe("run", w.Brief).Exits(0)
	for i, request := range w.Requests() {
		rig.Equal(t, "warnings", request.Count("Wrap up now: your run is stopped after about 1000000 more tokens"), i/2)
	}
}

func TestAnInterruptStopsTheCommandAndKeepsItsOutput(t *testing.T) {
	r := rig.Shared(t)
	job, command := r.Tether(), r.Tether()
	twice := scripted.Bash("trap '' TERM; echo so far; " + command.Command)
	twice.Calls = append(twice.Calls, scripted.Bash("touch next").Calls...)
	w := r.Actor(inBackground(job.Command), twice)
	id := r.Spawn(w.Brief)
	job.Started()
	command.Started()
	r.Troupe("send", "--interrupt", id, "enough").Exits(0)
	turn := w.Next()
	command.Ended()
	rig.Contains(t, turn.Since(), "so far", "The director interrupted this command", "enough")
	rig.Equal(t, "the next command ran, and the job lives", [2]bool{r.Exists("next"), job.Alive()}, [2]bool{false, true})

	turn.Reply(scripted.Tool("job_output", map[string]any{"job_id": jobID.FindString(string(turn.Raw)), "wait": true, "timeout_ms": 600_000}))
	r.Troupe("send", "--interrupt", id, "stop waiting").Exits(0)
	turn = w.Next()
	rig.Contains(t, turn.Since(), "[status: running", "stop waiting")
	turn.Reply(scripted.Bash("echo as before"))
	rig.Equal(t, "a later command's output", w.Next().LastResult(), "as before\n")
	r.Troupe("kill", id).Exits(0)
}

func TestATextForARunThatHasNotStartedIsInItsFirstRequest(t *testing.T) {
	r := rig.Shared(t)
	first, second := r.Actor(), r.Actor(scripted.Say("done"))
	id := r.Spawn("--after", r.Spawn(first.Brief), second.Brief)
	r.Troupe("send", id, "one thing").Prints("pending")
	r.Troupe("send", "--interrupt", id, "another thing").Prints("pending")
	first.Next().Reply(scripted.Say("done"))
	r.Troupe("wait", id).Exits(0)
	rig.Contains(t, second.Requests()[0].Since(), "one thing", "another thing")
}
