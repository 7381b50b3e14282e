package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/sandbox"
	"troupe/internal/scratch"
	"troupe/internal/scripted"
)

// proof shows one promise kept, by a real worker that follows a script.
type proof struct {
	name, claim  string
	prove        func(context.Context, *scratch.Instance) error
	needsSandbox bool
	// gap, if this machine has it, is noted in place of the proof.
	gap sandbox.Gap
	// remedy is what to try before blaming DSH.
	remedy string
}

// proofs are in the order that they run. All depend on the first.
var proofs = []proof{
	{name: "run", claim: "a worker writes a file, runs a command and reports", prove: proveRun},
	{name: "question", claim: "a worker asks, and goes on with the answer", prove: proveQuestion},
	{name: "steer", claim: "a text reaches a worker that is running", prove: proveSteer},
	{name: "resume", claim: "an ended run goes on with its whole history", prove: proveResume},
	{
		name: "kill", claim: "a kill ends a worker's commands, even one in a session of its own (setsid)", prove: proveKill,
		remedy: "install setsid or perl, which this proof needs",
	},
	{
		name: "sandbox", claim: "commands and file tools cannot write outside the worker's directory", prove: proveSandbox,
		needsSandbox: true, remedy: "run no workers until this passes; on Linux, install bubblewrap",
	},
	{
		name: "reads", claim: "commands and file tools cannot read a hidden file, by its path or by a link",
		prove: proveReads, needsSandbox: true, remedy: "run no workers until this passes; on Linux, install bubblewrap",
	},
	{name: "signals", claim: "a worker can signal its own processes, and not yours", prove: proveSignals, needsSandbox: true, gap: sandbox.Signals},
	{name: "sockets", claim: "a worker cannot reach a socket of yours, such as tmux's", prove: proveSockets, needsSandbox: true, gap: sandbox.Sockets},
	{name: "moves", claim: "a worker can move a file between its directories", prove: proveMoves, gap: sandbox.Moves},
	{
		name: "caches", claim: "a worker can write in TMPDIR and in its build caches", prove: proveCaches,
		remedy: "make sure that /tmp and your cache directory are writable and not full",
	},
	{name: "daemon", claim: "a worker cannot command the daemon", prove: proveDaemonGuard},
	{name: "auto-team", claim: "a Lead scores, writes no code, runs a worker and its reporter, and completes its goal", prove: proveTeam},
}

// expect starts a run, and fails unless it ends in the state.
func expect(ctx context.Context, s *scratch.Instance, want run.State, req api.SpawnRequest) (api.Outcome, error) {
	started, err := s.Spawn(ctx, req)
	if err != nil {
		return api.Outcome{}, err
	}
	return await(ctx, s, want, started.ID)
}

func await(ctx context.Context, s *scratch.Instance, want run.State, id string) (api.Outcome, error) {
	outcome, err := s.Wait(ctx, id)
	switch got := outcome.Envelope.State(); {
	case err != nil || got == want:
		return outcome, err
	case outcome.Envelope.Error != nil:
		return outcome, outcome.Envelope.Error
	default:
		return outcome, fmt.Errorf("the run ended as %s, not %s: %s", got, want, render.Excerpt(outcome.Envelope.Body(), 300))
	}
}

// perform has a worker make the calls, and returns what the last one gave.
func perform(ctx context.Context, s *scratch.Instance, brief string, calls ...scripted.Reply) (string, error) {
	const mark = "result: " // an empty answer would be a failure
	s.Route(brief, func(_ context.Context, r scripted.Request) scripted.Reply {
		if r.Step() < len(calls) {
			return calls[r.Step()]
		}
		return scripted.Say(mark + r.LastResult())
	})
	outcome, err := expect(ctx, s, run.Completed, api.SpawnRequest{Task: brief})
	return strings.TrimPrefix(outcome.Envelope.Result, mark), err
}

// echoOnce answers with those of the texts that the model was sent exactly once.
func echoOnce(r scripted.Request, texts ...string) scripted.Reply {
	found := []string{"found:"}
	for _, text := range texts {
		if r.Count(text) == 1 {
			found = append(found, text)
		}
	}
	return scripted.Say(strings.Join(found, " "))
}

func reachedModel(outcome api.Outcome, what, text string) error {
	if !strings.Contains(outcome.Envelope.Result, text) {
		return errors.New(what + " did not reach the model exactly once")
	}
	return nil
}

func proveRun(ctx context.Context, s *scratch.Instance) error {
	got, err := perform(ctx, s, "Prove a run.", scripted.Write("note.txt", "written\n"), scripted.Bash("tr a-z A-Z <note.txt"))
	if err == nil && !strings.Contains(got, "WRITTEN") {
		return fmt.Errorf("the worker's command could not read the file that it wrote: %s", render.Excerpt(got, 300))
	}
	return err
}

func proveQuestion(ctx context.Context, s *scratch.Instance) error {
	const brief, answer = "Prove a question.", "Take the second."
	s.Route(brief, func(_ context.Context, r scripted.Request) scripted.Reply {
		if r.Step() == 0 {
			return scripted.Ask("Which one?")
		}
		return echoOnce(r, answer)
	})
	asked, err := expect(ctx, s, run.NeedInput, api.SpawnRequest{Task: brief})
	if err != nil {
		return err
	}
	outcome, err := expect(ctx, s, run.Completed, api.SpawnRequest{Answers: asked.Run.ID, Task: answer})
	if err != nil {
		return err
	}
	return reachedModel(outcome, "the answer", answer)
}

func proveSteer(ctx context.Context, s *scratch.Instance) error {
	const brief, steer = "Prove a steer.", "Change course."
	thinking, think := context.WithCancel(ctx)
	defer think()
	steered, release := context.WithCancel(ctx)
	defer release()
	s.Route(brief, func(_ context.Context, r scripted.Request) scripted.Reply {
		think()
		<-steered.Done()
		return echoOnce(r, steer)
	})
	started, err := s.Spawn(ctx, api.SpawnRequest{Task: brief})
	if err != nil {
		return err
	}
	<-thinking.Done()
	if _, err := s.Send(ctx, started.ID, steer); err != nil {
		return err
	}
	release()
	outcome, err := await(ctx, s, run.Completed, started.ID)
	if err != nil {
		return err
	}
	return reachedModel(outcome, "the text", steer)
}

func proveResume(ctx context.Context, s *scratch.Instance) error {
	const brief, earlier, next = "Prove a resume.", "The first run's answer.", "Now go on."
	s.Route(brief, func(_ context.Context, r scripted.Request) scripted.Reply {
		if r.Step() == 0 {
			return scripted.Say(earlier)
		}
		return echoOnce(r, earlier, next)
	})
	first, err := expect(ctx, s, run.Completed, api.SpawnRequest{Task: brief})
	if err != nil {
		return err
	}
	outcome, err := expect(ctx, s, run.Completed, api.SpawnRequest{Resume: first.Run.ID, Task: next})
	if err != nil {
		return err
	}
	return reachedModel(outcome, "the history with the new brief", earlier+" "+next)
}
