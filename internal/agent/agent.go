// Package agent is the one event loop of a session, a worker's or a Lead's: its steers, questions, metering and transcript.
package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"troupe/internal/dsh"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// briefGrace is how long a stop waits for the brief to reach the session, which makes the run resumable.
const briefGrace = 3 * time.Second

// Message is a text for the session.
type Message = dsh.Message

// Conversation is one attempt's exchange with an open session.
type Conversation struct {
	Store      *store.Store
	Run        *run.Run
	Session    node.Session
	Role       Role
	Inbox      *Inbox
	Transcript *Transcript
	// Meter is for the session's own model requests, and ChildMeter for those of its sub-agents.
	Meter, ChildMeter *Meter
	// MaskKeys keeps provider keys out of the session, which DSH writes to disk.
	MaskKeys func(string) string
	// Fresh is set if the session is not the worker's first, and so starts with a hand-off.
	Fresh bool
	// Notice, if it has a text, follows the opening unless the session has it.
	Notice Message
	// Reviewer is the Role, if it is one. Such a session has only its first message.
	Reviewer *Reviewer
	// SaveEnding stores that the worker has given up or is stuck, so that no crash lets it go on.
	SaveEnding func(*run.Error) error
	// SaveDenied stores the last write that the sandbox refused.
	SaveDenied func(line string) error

	// Sent is the model of the newest request.
	Sent run.Model
	// CalledTool is set once the model has called any tool.
	CalledTool bool
	// CutOff are the jobs that were running when the session closed.
	CutOff []dsh.Job

	// first is the message that opens the run, or this turn of it.
	first Message
	// opening is the id of the first message sent, until that has been read. forwarded are all that the session has been given.
	opening   string
	forwarded map[string]bool
	// turn is the one that is running, or else the last. idle is set between turns.
	turn      Turn
	idle      bool
	questions []string
	// failure is the error of a worker that has given up or is stuck.
	failure error
	// jobs were running when the last turn ended. reminded is set once the session has been told of any.
	jobs     []dsh.Job
	reminded bool
	// whole is set if the newest response ran to its end, and midStep if it called a tool.
	whole, midStep bool
	// calls counts the tool calls that have no result yet.
	calls int

	loop         loopDetector
	toldToWrapUp bool
	// lastCost is what the newest request took of the budgets.
	lastCost run.Usage
	context  compaction

	over bool
	err  error
}

// Follow sends the opening message, and follows the session until the run has an outcome or ctx ends.
// A session that already has that message is told to go on.
func (c *Conversation) Follow(ctx context.Context, opening Message) (run.Envelope, error) {
	var err error
	if c.over, err = c.stillAsking(); err == nil && !c.over {
		err = c.begin(opening)
	}
	if err != nil {
		return run.Envelope{}, err
	}
	stopping, graceOver := ctx.Done(), (<-chan time.Time)(nil)
	for !c.over {
		if ctx.Err() != nil && c.opening == "" {
			return run.Envelope{}, context.Cause(ctx)
		}
		steered := c.Inbox.added.Next()
		if err := c.forwardSteers(); err != nil {
			return run.Envelope{}, err
		}
		select {
		case <-c.Session.Ready():
			c.takeEvents()
		case <-c.Role.Changed():
			c.endIfFinished()
		case <-steered:
		case <-stopping:
			stopping, graceOver = nil, time.After(briefGrace)
		case <-graceOver:
			return run.Envelope{}, context.Cause(ctx)
		}
	}
	switch {
	case c.failure != nil:
		return run.Envelope{}, c.failure
	case c.err != nil:
		return run.Envelope{}, c.err
	case len(c.questions) > 0:
		return run.Envelope{Status: run.NeedInput, Question: strings.Join(c.questions, "\n")}, nil
	}
	return run.Envelope{Status: run.Completed, Result: c.turn.Answer}, nil
}

// Close frees the session. What it reports on the way still counts: a text may have been read, and tokens spent.
func (c *Conversation) Close() error {
	c.over = true
	err := c.Session.Close()
	c.takeEvents()
	c.Meter.Close()
	c.ChildMeter.Close()
	return err
}

func (c *Conversation) takeEvents() {
	var entries []run.Entry
	for _, e := range c.Session.Events() {
		switch e.Kind {
		case dsh.EventRead, dsh.EventAdmit, dsh.EventFailed, dsh.EventIdle, dsh.EventStep, dsh.EventCompact, dsh.EventCompacted:
			// these write to the transcript, or read its totals
			c.record(entries)
			entries = nil
		default:
		}
		e = c.Meter.Priced(e)
		c.handle(e)
		if entry, ok := entryOf(e); ok {
			entries = append(entries, entry)
		}
	}
	c.record(entries)
}

func (c *Conversation) record(entries []run.Entry) {
	c.Transcript.Record(entries...)
	for _, e := range entries { // as they were stored, and as a later attempt reads them
		c.loop.add(e)
	}
}

func (c *Conversation) handle(e dsh.Event) {
	meter := c.Meter
	if e.Child {
		meter = c.ChildMeter
	}
	switch e.Kind {
	case dsh.EventRead:
		c.idle = false
		if !c.Run.HasSession {
			c.Run.HasSession = c.Transcript.saved(c.Store.MarkSession(c.Run.Current()))
		}
		c.markRead(e.ID)
	case dsh.EventAdmit:
		if !c.over {
			c.idle = c.idle && e.Child
			meter.Admit(e)
		}
	case dsh.EventAnswering:
		meter.Answering()
	case dsh.EventUsage:
		meter.Spent(e)
		if !e.Child && e.Reason != "" {
			c.whole = e.Reason == "stop" || e.Reason == "tool-calls"
			c.lastCost, c.context.overflowed = e.Usage, e.Failure.Overflow()
		}
	case dsh.EventFailed:
		e.Reply(meter.Verdict(e.Failure), nil)
	case dsh.EventRequest:
		if !e.Child {
			c.Sent = e.Model
			c.Transcript.Show("thinking")
		}
	case dsh.EventRetry:
		c.Transcript.Show("retrying: " + e.Failure.Cause())
	case dsh.EventCall:
		c.calls++
		c.CalledTool, c.midStep = true, true
		c.Transcript.Show(run.Entry{Tool: e.Tool, Text: e.Text}.Call())
	case dsh.EventResult:
		if c.calls = max(0, c.calls-1); c.calls == 0 && len(c.questions) > 0 && c.Role.HoldsTurns() {
			c.end(nil)
		}
	case dsh.EventText:
		c.turn.Answer, c.midStep, c.context.grown = e.Text, false, true
	case dsh.EventStep:
		c.betweenSteps(e)
	case dsh.EventCompact:
		e.Reply(c.allowCompaction(e))
	case dsh.EventCompacted:
		c.noteCompaction(e)
	case dsh.EventTool:
		if asker, ok := c.Role.(Asker); ok {
			e.Reply(c.askUser(asker, e.Tool, e.Text))
		} else {
			e.Reply(c.carryOut(e.Tool, e.Text))
		}
	case dsh.EventCutOff:
		c.CutOff = e.Jobs
	case dsh.EventDenied:
		c.Transcript.saved(c.SaveDenied(e.Text))
	case dsh.EventIdle:
		c.endTurn(e)
	case dsh.EventLost:
		c.end(e.Err)
	default:
	}
}

// endTurn takes an EventIdle.
func (c *Conversation) endTurn(e dsh.Event) {
	// Once a response is cut off, DSH reports that of the whole turn, and ends it after the last step that a message caused.
	if e.Reason == dsh.MaxTokens && c.whole {
		if e.Reason = "completed"; c.midStep && !c.leaving() {
			c.tell("[troupe] Go on.")
			return
		}
	}
	c.idle, c.turn.Err, c.jobs = true, nil, e.Jobs
	if e.Reason == dsh.MaxTokens && !c.Inbox.SealIfRead() {
		return // the unread text starts another turn
	}
	if err := e.TurnError(); err != nil {
		c.turn.Err = cmp.Or[error](c.contextFull(e), err)
	}
	if e.Reason == "error" || e.Reason == dsh.MaxTokens {
		c.end(c.turn.Err)
	}
	c.endIfFinished()
}

// leaving reports whether the model has asked, given up or given its verdict.
func (c *Conversation) leaving() bool {
	return len(c.questions) > 0 || c.failure != nil || c.Reviewer.decided()
}

// tell starts another turn with a text of troupe's own.
func (c *Conversation) tell(text string) {
	if c.over {
		return
	}
	c.idle = false
	c.Transcript.Note(text)
	if err := c.send(Message{ID: uuid.NewString(), Text: text}); err != nil {
		c.end(err)
	}
}

// endIfFinished ends the conversation if the session has nothing more to do. An unread text starts another turn.
func (c *Conversation) endIfFinished() {
	unread := len(c.Inbox.unread()) > 0
	switch {
	case c.over || !c.idle || unread && c.turn.Err == nil:
		return
	case c.leaving():
		c.end(c.turn.Err)
		return
	case len(c.jobs) > 0 && !c.reminded && c.turn.Err == nil:
		c.reminded = true
		if reminder := c.Role.Reminder(c.jobs); reminder != "" {
			c.tell(reminder)
			return
		}
	}
	if c.turn.Err == nil {
		if reminder := c.Reviewer.remind(); reminder != "" {
			c.tell(reminder)
			return
		}
	}
	finished, err := c.Role.Finished(c.turn)
	switch question, asks := errors.AsType[*Question](err); {
	case asks:
		if c.sendQuestion(*question) {
			c.end(nil)
		}
	case err != nil:
		c.end(err)
	case finished && unread:
		c.end(c.turn.Err) // the turn that should have read it was refused
	case finished && c.Inbox.SealIfRead():
		c.end(nil)
	}
}

func (c *Conversation) end(err error) {
	if !c.over {
		c.over, c.err = true, err
	}
}
