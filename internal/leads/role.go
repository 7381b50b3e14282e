// Package leads is the daemon's side of auto-team: the role of a Lead's run, what `troupe team` asks, and how a team's work stands.
package leads

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/google/uuid"

	"troupe/internal/agent"
	"troupe/internal/api"
	"troupe/internal/autoteam"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/engine"
	"troupe/internal/lazy"
	"troupe/internal/local"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

var resetCommand = lazy.Regexp(`(?s)^\s*/` + autoteam.ResetCommand + `(?:\s+(.*?))?\s*$`)

// role runs auto-team's policy for one attempt of a Lead.
type role struct {
	engine.Lead
	// files are the user's, which a Lead that works solo changes.
	files  *local.Environment
	ctx    context.Context
	cancel func()
	conn   api.Conn
	detach func()
	policy *autoteam.Lead
	// goalChanged matters while idle: DSH blocks a goal at its round limit without a turn.
	goalChanged chan struct{}
}

// NewRole is the role of a Lead that directs its workers through conn, until it calls detach.
func NewRole(ctx context.Context, lead engine.Lead, files *local.Environment, conn api.Conn, detach func()) agent.Role {
	r := &role{Lead: lead, files: files, conn: conn, detach: detach, goalChanged: make(chan struct{}, 1)}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

func (r *role) HoldsTurns() bool         { return true }
func (r *role) Changed() <-chan struct{} { return r.goalChanged }

// Reminder is empty, since auto-team's policy decides when a Lead has another turn.
func (r *role) Reminder([]dsh.Job) string { return "" }

func (r *role) Continuation() agent.Message {
	return agent.Message{ID: uuid.NewString(), Text: "[troupe] You were stopped or interrupted, and have been resumed. " +
		"Check what state your last action left, and go on. A worker that was killed goes on where it was if you spawn it with resumeFromRunId."}
}

func (r *role) Plugin() node.Plugin {
	return func(command func(ctx context.Context, request, result any) error) (any, dsh.EventHandler) {
		r.noteReview()
		r.policy = autoteam.NewLead(r.ctx, autoteam.Options{
			Session: r.Run.Session, Conn: r.conn, Settings: r.settings, Terminal: true, BeforeSolo: r.snapshot, Check: r.Run.TeamCheck,
			ProjectCheck: func() string { return r.Environment.Config().Check }, Decide: r.Run.Lead.Decide, Plan: r.Run.Lead.Plan,
			Log: func(kind run.EntryKind, text string) { r.Transcript.Record(run.Entry{Kind: kind, Text: text}) },
			Execute: func(ctx context.Context, act autoteam.Command) (view autoteam.SessionState, err error) {
				err = command(ctx, act, &view)
				return view, err
			},
		})
		return autoteam.NewSetup(), r.handle
	}
}

// settings are those of the run's start, which a mistake saved since cannot spoil.
func (r *role) settings() (config.Team, error) { return r.Environment.Config().Team.With("") }

// handle passes the plugin's events to the policy.
func (r *role) handle(raw json.RawMessage) (any, error) {
	var e struct {
		autoteam.Event
		Session string `json:"session"`
	}
	if err := json.Unmarshal(raw, &e); err != nil {
		return nil, err
	}
	if e.Session != "" && e.Session != r.Run.Session {
		return nil, errors.New("that session has left this host")
	}
	switch e.Kind {
	case autoteam.EventBroken:
		r.Transcript.Stop(run.Errorf(run.SpawnFailed, "%s", e.Text))
	case autoteam.EventGoal:
		select {
		case r.goalChanged <- struct{}{}:
		default:
		}
	}
	return r.policy.Handle(r.ctx, e.Event)
}

func (r *role) snapshot() error {
	restore, omitted, err := r.files.Snapshot(r.ctx, r.Run)
	if r.ctx.Err() != nil {
		return r.ctx.Err() // the attempt is over, and the next decides again
	} else if err != nil {
		err = run.Errorf(run.SetupFailed, "your files could not be snapshotted, so the Lead was stopped before it changed any (%v); fix that", err)
		r.Transcript.Stop(err)
		return err
	}
	note := "Your files are kept as they are now. To get one back:\n" + restore
	if len(omitted) > 0 {
		note += "\nToo large or unreadable to keep: " + render.List(omitted)
	}
	r.Transcript.Note(note)
	return nil
}

// Receive carries out the user's reset command, and passes on the message in it.
func (r *role) Receive(text string) (string, error) {
	command := resetCommand().FindStringSubmatch(text)
	if command == nil {
		return text, nil
	}
	refusal, err := r.policy.Handle(r.ctx, autoteam.Event{Kind: autoteam.EventReset})
	if err != nil || refusal.Text == "" || r.Run.Attempt > 1 && command[1] != "" { // an earlier attempt may have made the reset
		return command[1], err
	}
	r.Transcript.Note(refusal.Text)
	return "", nil
}

func (r *role) Finished(last agent.Turn) (bool, error) {
	idle, err := r.policy.Idle()
	if err != nil || idle == nil {
		return false, err
	} else if idle.Asks != "" {
		return true, &agent.Question{Kind: idle.Asks, Text: idle.Why}
	}
	if err := verdict(*idle, last); err != nil || !idle.Solo {
		return true, err
	}
	fault, err := r.files.CheckInPlace(r.ctx, r.Run, r.Transcript)
	if fault != nil {
		return true, fault.Explain("%s, with the Lead's changes in your files")
	}
	return true, err
}

// verdict is nil if a session with nothing to do has completed. With a goal that does not depend on the last turn,
// which may only have been refused, as a stale round is.
func verdict(idle autoteam.Idle, last agent.Turn) error {
	switch {
	case !idle.Done:
		return run.Errorf(run.Paused, "%s", cmp.Or(idle.Why, "The goal is paused."))
	case !idle.Goal:
		return last.Result()
	}
	return nil
}

func (r *role) Close() {
	r.cancel()
	if r.policy != nil {
		r.policy.Close()
	}
	r.detach()
}
