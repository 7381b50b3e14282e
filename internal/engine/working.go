package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"troupe/internal/agent"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

// prepare is PhasePreparing: it makes the files ready, and works out what follows the brief.
func (d *driver) prepare() (run.Event, error) {
	var dependencies []run.Run
	var inherited string
	if !d.progress.Prepared {
		var blocked bool
		var err error
		// A worker that the run waited for may have been resumed since.
		if dependencies, blocked, err = d.dependencies(); err != nil || blocked {
			d.leaveSlot()
			return run.EventBlock, err
		}
		if inherited, err = d.inherit(); err != nil {
			return "", run.AsError(err, run.Internal)
		}
	}
	if err := d.moveToSlot(); err != nil {
		return "", err
	}
	results, err := d.engine.resultsOf(dependencies)
	if err != nil {
		return "", run.AsError(err, run.Internal)
	}
	var briefing node.Briefing
	if reset := d.progress.Reset; reset != nil {
		if err := d.workspace.Reset(d.ctx, reset.Base, reset.Head); err != nil {
			return "", err
		}
	}
	if d.Merge != nil {
		if briefing, err = d.prepareWorktree(dependencies); err != nil {
			return "", err
		}
	}
	if d.progress.Reset = nil; !d.progress.Prepared {
		d.progress.Prepared, d.progress.Results, d.progress.Opening = true, results, results+briefingMessage(briefing)+inherited
	}
	return run.EventStart, nil
}

// work is PhaseWorking: the model works in its session until it has finished or asks. Only this counts against its time.
func (d *driver) work() (run.Event, error) {
	if ending := d.progress.Ending; ending != nil {
		return "", d.escalateAfter(ending)
	} else if d.offered != nil && !d.offered.Held() {
		return "", node.ErrLost
	} else if d.reviewing() {
		return d.review()
	}
	ended, err := d.converse()
	if full, ok := errors.AsType[*agent.ContextFullError](err); ok {
		err = d.outgrow(full)
	}
	switch {
	case err != nil:
		return "", d.escalateAfter(err)
	case d.Merge != nil && ended.Status == run.Completed:
		d.progress.Answers = append(d.progress.Answers, d.env.Redact(ended.Result))
		return run.EventSubmit, nil
	}
	d.outcome.Status, d.outcome.Result, d.outcome.Question = ended.Status, ended.Result, ended.Question
	return "", nil
}

// runClock counts the time of a session until pause is called.
func (d *driver) runClock() (pause func()) {
	_, overrun := d.timeLimit()
	return d.allowance.Run(d.saveWorked, func() { d.stop(overrun) })
}

func (d *driver) timeLimit() (time.Duration, *run.Error) {
	deadline := d.env.Config().Deadline
	switch {
	case d.Timeout > 0:
		return d.Timeout, run.Errorf(run.Timeout, "not finished within its timeout of %s; retry or resume it to go on", d.Timeout)
	case d.Kind == run.KindLead:
		deadline = math.MaxInt64
	}
	return deadline, run.Errorf(run.DeadlineExceeded, "not finished within the deadline of %s; retry or resume it to go on, or raise `deadline`", deadline)
}

// converse opens the session and follows it. When it returns, the session is free and its processes are gone.
func (d *driver) converse() (ended run.Envelope, err error) {
	defer d.runClock()()
	fresh, err := d.engine.Store.FreshSessions(d.Session)
	if err != nil {
		return ended, run.AsError(err, run.Internal)
	}
	notice, err := d.lossNotice()
	if err != nil {
		return ended, run.AsError(err, run.Internal)
	}
	var role agent.Role = agent.Worker{}
	if d.Kind == run.KindLead {
		role = d.engine.LeadRole(d.ctx, Lead{Run: d.Run, Caller: d.caller, Environment: d.keys.Environment, Transcript: &d.transcript})
	}
	// A run that was reported as started reaches a warm host even if it is killed at once, so that it has a session to resume.
	opening := d.ctx
	if d.Attempt == 1 {
		opening = d.engine.ctx
	}
	session, err := d.workspace.Open(opening, d.sessionSpec(node.SessionSpec{Exists: d.HasSession && fresh == 0, Fresh: fresh}, role))
	if err != nil {
		role.Close()
		return ended, cmp.Or(context.Cause(d.ctx), d.replaceSession(err))
	}
	c := d.conversation(session, role)
	c.Fresh, c.Notice = fresh > 0, notice
	defer func() {
		role.Close()
		if stray := c.Close(); stray != nil {
			d.transcript.Note(stray.Error())
			if err == nil {
				err = run.Errorf(run.Internal, "the worker finished, but its processes could not all be stopped: %v; see its log for its answer", stray)
			}
		}
		d.outcome.Model = cmp.Or(c.Sent, d.outcome.Model)
		d.noteEnding(c, ended)
	}()
	message := agent.Message{ID: d.ID, Text: d.task + d.progress.Opening}
	if turn := d.progress.Turn; turn > 0 {
		message = agent.Message{ID: fmt.Sprintf("%s-%d", d.ID, turn), Text: d.progress.Opening}
	}
	if p := d.progress; p.Turn > 0 && p.Turn == p.TryTurn && p.FreshSessions == p.TrySession {
		message.ID = agent.HandOffID
	}
	return c.Follow(d.ctx, message)
}

// sessionSpec completes one that says which session to open.
func (d *driver) sessionSpec(spec node.SessionSpec, role agent.Role) node.SessionSpec {
	spec.Model, spec.Role, spec.HasTests = d.model(), d.role(), d.lineup().Tests != nil
	spec.Slot, spec.Isolate, spec.Abort = d.slot().Number, d.losses >= lossesBeforeIsolation, d.stop
	spec.Tools, spec.Plugin = role.Tools(), role.Plugin()
	return spec
}

func (d *driver) conversation(session node.Session, role agent.Role) *agent.Conversation {
	return &agent.Conversation{
		Store: d.engine.Store, Run: &d.Run, Session: session, Role: role, Inbox: &d.inbox, Transcript: &d.transcript, MaskKeys: d.env.MaskKeys,
		Meter: d.newMeter(d.Worker, d.spender()), ChildMeter: d.newMeter(run.ReporterOf(d.Session), d.env.Config().Team.ReporterName),
		SaveEnding: d.saveEnding, SaveDenied: d.saveDenied,
	}
}

func (d *driver) saveEnding(ending *run.Error) error {
	d.progress.Ending = ending
	return d.saveProgress()
}

func (d *driver) saveDenied(line string) error {
	d.outcome.Denied = line
	return d.saveProgress()
}

const noToolNote = "the worker called no tool"

// noteEnding adds to the outcome what a worker's answer may not tell.
func (d *driver) noteEnding(c *agent.Conversation, ended run.Envelope) {
	switch {
	case c.CalledTool:
		d.outcome.Notes = slices.DeleteFunc(d.outcome.Notes, func(note string) bool { return note == noToolNote })
	case ended.Status == run.Completed && d.Kind == run.KindWorker && d.Attempt == 1 && d.progress.Turn == 0:
		d.Note(noToolNote)
	}
	var commands []string
	for _, job := range c.CutOff {
		commands = append(commands, "`"+render.Excerpt(d.env.Redact(job.Command), 100)+"`")
	}
	if len(commands) > 0 {
		note := "cut off while still running: " + render.List(commands)
		d.Note(note)
		d.transcript.Note(note)
		_ = d.saveProgress() // a store that fails has stopped the run, at the line above
	}
}

// spender is the label under which the run's tokens are counted.
func (d *driver) spender() string {
	if d.Kind == run.KindLead {
		return d.Name()
	}
	return d.Label
}
