// Package notifier runs the command of the user's setting `notify`. Text reaches it only as data.
package notifier

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	// limit is how long the command has for one event.
	limit   = 30 * time.Second
	maxText = 2000
)

// Kind is what an event tells of.
type Kind string

// The kinds of event.
const (
	Question Kind = "question" // a worker asks, or its work is held
	Failure  Kind = "failure"  // a run has failed
	Idle     Kind = "idle"     // no run is left that can get on unaided
	Down     Kind = "down"     // the daemon has crashed, and is not started again
)

// Event is what the command reads on its standard input.
type Event struct {
	// ID is the same if a crash makes the command hear of the event again.
	ID   string `json:"id"`
	Kind Kind   `json:"event"`
	// Text is for a person, and says it all.
	Text    string `json:"text"`
	Project string `json:"project,omitempty"`
	RunID   string `json:"runId,omitempty"`
	Label   string `json:"label,omitempty"`
	// Director is "shell" for a run that the user directs, and otherwise "model".
	Director string   `json:"director,omitempty"`
	Code     run.Code `json:"code,omitempty"`
}

// Run runs the command for one event, in a user's environment less its provider keys. Its output is dropped, as it may hold a token.
func Run(ctx context.Context, command string, users dsh.Env, e Event) error {
	launch := dsh.Launch{Env: users}
	redact, maskKeys := launch.Redactor(), launch.KeyMasker()
	e.Text, e.Label = render.Abridge(render.Printable(redact(e.Text)), maxText, "…"), redact(e.Label)
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	env := users.Only(func(name string) bool { return maskKeys(users[name]) == users[name] })

	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was stopped after %s", limit))
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Dir, cmd.Stdin = "/", bytes.NewReader(append(line, '\n'))
	cmd.Env = append(env.List(), "TROUPE_EVENT="+string(e.Kind), "TROUPE_TEXT="+e.Text, "TROUPE_DIRECTOR="+e.Director)
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error {
		// The shell leads the group, and the handle proves that it is still ours.
		if err := cmd.Process.Signal(syscall.Signal(0)); err != nil || cmd.Process.Pid <= 1 {
			return err
		}
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if err = cmd.Run(); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
