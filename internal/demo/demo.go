// Package demo shows troupe at work with no key: all is real but the model, which follows a script.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/scratch"
	"troupe/internal/scripted"
)

// Demo is one demonstration: a repository, and what a director does in it.
type Demo struct {
	files map[string]string
	// settings are for its throwaway home.
	settings string
	steps    []func(context.Context, *runner) error
	// next is a command to try for real.
	next string
}

// runner runs a demo. Its methods do what a command does, and print the command and its answer.
type runner struct {
	*view
	instance *scratch.Instance
	// followed has, for each run, a channel that closes once its activity has been printed.
	followed  map[string]chan struct{}
	followers sync.WaitGroup
}

// Run runs a demo, and leaves nothing behind but the pinned runtime.
func Run(ctx context.Context, user scratch.User, chosen Demo, out Output) error {
	instance, err := scratch.Open(ctx, user, scratch.Options{Files: chosen.files, Settings: chosen.settings, Progress: out.Progress})
	if err != nil {
		return err
	}
	s := &runner{view: &view{Output: out}, instance: instance, followed: map[string]chan struct{}{}}
	running, stop := context.WithCancel(ctx)
	if err = s.runSteps(running, chosen); err != nil {
		err = run.Errorf(run.AsError(err, run.Internal).Code, "%s", instance.Explain(err))
	}
	stop()
	s.followers.Wait()
	if err = errors.Join(err, instance.Close()); err != nil {
		return err
	}
	s.heading("That was a scripted model, and the repository is gone. For real work, in a repository of yours:")
	s.output("export DEEPSEEK_API_KEY=...\n" + chosen.next)
	return s.err
}

func (s *runner) runSteps(ctx context.Context, chosen Demo) error {
	s.line(bold, "troupe demo")
	s.line(plain, "The model is scripted: no key is needed and nothing is spent. All else is real:\n"+
		"DeepSeek Harness workers and their tools, in a throwaway git repository.")
	// This installs and starts DSH now, so that the wait does not fall inside a step.
	if _, err := api.Models.Call(ctx, s.instance.Client, api.None{}); err != nil {
		return err
	}
	for _, step := range chosen.steps {
		if err := step(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// script gives a brief its script, at reading speed.
func (s *runner) script(brief string, script scripted.Script) {
	s.instance.Route(brief, func(ctx context.Context, r scripted.Request) scripted.Reply {
		s.pause(ctx, 700*time.Millisecond)
		return script(ctx, r)
	})
}

// spawn starts a worker that follows the script.
func (s *runner) spawn(ctx context.Context, req api.SpawnRequest, script scripted.Script) error {
	s.script(req.Task, script)
	s.command(ctx, fmt.Sprintf("troupe spawn --label %s --check %s %q", req.Label, req.Check, req.Task))
	return s.start(ctx, req)
}

func (s *runner) answer(ctx context.Context, label, text string) error {
	s.command(ctx, fmt.Sprintf("troupe answer %s %q", label, text))
	return s.start(ctx, api.SpawnRequest{Answers: label, Task: text})
}

func (s *runner) start(ctx context.Context, req api.SpawnRequest) error {
	started, err := s.instance.Spawn(ctx, req)
	if err != nil {
		return err
	}
	done := make(chan struct{})
	s.followed[started.ID] = done
	s.followers.Go(func() {
		defer close(done)
		s.follow(ctx, started.Run)
	})
	return nil
}

// follow prints a run's activity. If the daemon fails, the wait for that run says so.
func (s *runner) follow(ctx context.Context, r run.Run) {
	_ = s.instance.ReadLogs(ctx, api.LogsRequest{Run: r.ID, Follow: true}, func(e run.Entry) { s.activity(r.Label, e) })
}

func (s *runner) send(ctx context.Context, label, text string) error {
	s.command(ctx, fmt.Sprintf("troupe send %s %q", label, text))
	receipt, err := s.instance.Send(ctx, label, text)
	if err == nil && receipt.Delivery == api.Lost {
		return errors.New(receipt.Line())
	}
	return err
}

// wait prints a worker's outcome, and fails unless that is the one in the script.
func (s *runner) wait(ctx context.Context, label string, want run.State) error {
	outcome, err := s.instance.Wait(ctx, label)
	if err != nil {
		return err
	}
	if done := s.followed[outcome.Run.ID]; done != nil {
		<-done
	}
	if got := outcome.Envelope.State(); got != want {
		return fmt.Errorf("⟨%s⟩ ended as %s: %s; run `troupe doctor`", label, got, outcome.Envelope.Body())
	}
	s.outcome(label, outcome.Envelope)
	return nil
}

func land(ctx context.Context, s *runner) error {
	s.heading("Your files change only when you land.")
	s.command(ctx, "troupe land")
	begun, err := api.Land.Call(ctx, s.instance.Client, api.LandRequest{RequestID: uuid.NewString()})
	if err != nil || begun.RunID == "" {
		return cmp.Or(err, errors.New(begun.Text))
	}
	outcome, err := s.instance.Wait(ctx, begun.RunID)
	if err == nil && outcome.Envelope.Error != nil {
		err = outcome.Envelope.Error
	}
	if err == nil {
		s.output(outcome.Envelope.Result)
	}
	return err
}

// exec runs a command in the repository, as the user would.
func (s *runner) exec(ctx context.Context, argv ...string) error {
	s.command(ctx, strings.Join(argv, " "))
	output, err := s.instance.Exec(ctx, argv[0], argv[1:]...)
	if err == nil {
		s.output(output)
	}
	return err
}
