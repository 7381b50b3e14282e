package crew

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// briefGrace is how long a stop waits for the brief to reach the session, which makes the run resumable.
const briefGrace = 3 * time.Second

// conversation is one attempt's exchange with an open session.
type conversation struct {
	run     *liveRun
	session dsh.Session
	meter   *Meter

	// opener is the id of the first message, until that has been read.
	opener string
	// forwarded are the steers that this session has been given.
	forwarded map[string]bool
	answer    string
	questions []string

	over bool
	err  error
}

// hold sends the brief, and follows the session until the run has an outcome or must stop.
func (t *conversation) hold() (run.Envelope, error) {
	l := t.run
	if err := t.begin(); err != nil {
		return run.Envelope{}, err
	}
	stopping, giveUp := l.ctx.Done(), (<-chan time.Time)(nil)
	for !t.over {
		if l.ctx.Err() != nil && t.opener == "" {
			return run.Envelope{}, context.Cause(l.ctx)
		}
		steered := l.inbox.added.Next()
		if err := t.forwardSteers(); err != nil {
			return run.Envelope{}, err
		}
		select {
		case <-t.session.Ready():
			t.takeEvents()
		case <-steered:
		case <-stopping:
			stopping, giveUp = nil, time.After(briefGrace)
		case <-giveUp:
			return run.Envelope{}, context.Cause(l.ctx)
		}
	}
	return t.outcome()
}

func (t *conversation) begin() error {
	l := t.run
	t.forwarded, t.meter = map[string]bool{}, l.newMeter(l.tell)
	l.inbox.reopen()
	for _, steer := range l.inbox.unread() {
		if t.session.Has(steer.id) {
			t.read(steer.id)
		}
	}
	id, text := l.ID, l.task+l.progress.Opening
	if turn := l.progress.Turn; turn > 0 {
		id, text = fmt.Sprintf("%s-%d", l.ID, turn), l.progress.Opening
	}
	if t.session.Has(id) {
		id, text = uuid.NewString(), worker.Interrupted
		l.note("resumed after an interruption")
	}
	t.opener = id
	return t.steer(id, text)
}

// steer keeps provider keys out of the session, which DSH writes to disk.
func (t *conversation) steer(id, text string) error {
	return t.session.Steer(id, t.run.place.Launch.KeyMasker()(text))
}

func (t *conversation) forwardSteers() error {
	for _, steer := range t.run.inbox.unread() {
		if !t.forwarded[steer.id] {
			t.forwarded[steer.id] = true
			if err := t.steer(steer.id, steer.text); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *conversation) outcome() (run.Envelope, error) {
	switch {
	case t.err != nil:
		return run.Envelope{}, t.err
	case len(t.questions) > 0:
		return run.Envelope{Status: run.NeedInput, Question: strings.Join(t.questions, "\n")}, nil
	case len(t.answer) > maxResult:
		return run.Envelope{}, run.Errorf(run.ModelError,
			"the answer is over the limit of %d MiB; resume the run and ask for it in a file", maxResult>>20)
	case strings.TrimSpace(t.answer) == "":
		return run.Envelope{}, run.Errorf(run.ModelError, "the model's answer was empty; resume the run and ask for its report")
	}
	return run.Envelope{Status: run.Completed, Result: t.answer}, nil
}

// close frees the session. What it reports on the way still counts: a text may have been read, and tokens spent.
func (t *conversation) close() {
	t.over = true
	t.session.Close()
	t.takeEvents()
	t.meter.Close()
}

func (t *conversation) takeEvents() {
	var entries []run.Entry
	for _, e := range t.session.Events() {
		if e.Kind == dsh.EventRead || e.Kind == dsh.EventAdmit || e.Kind == dsh.EventFailed {
			t.run.record(entries...) // these write to the transcript, or read its totals
			entries = nil
		}
		t.handle(e)
		if entry, ok := transcribe(e); ok {
			entries = append(entries, entry)
		}
	}
	t.run.record(entries...)
}

func (t *conversation) handle(e dsh.Event) {
	l := t.run
	switch e.Kind {
	case dsh.EventRead:
		t.read(e.ID)
	case dsh.EventAdmit:
		if !t.over {
			t.meter.Admit(e)
		}
	case dsh.EventUsage:
		t.meter.Spent(e)
	case dsh.EventFailed:
		e.Reply(t.meter.Verdict(e.Failure), nil)
	case dsh.EventRequest:
		l.sent = e.Model
		l.doing("thinking")
		l.snapshot.begin()
	case dsh.EventHold:
		l.holdTools(e)
	case dsh.EventRetry:
		l.doing("retrying: " + e.Failure.Cause())
	case dsh.EventCall:
		l.doing(run.Entry{Tool: e.Tool, Text: e.Text}.Call())
	case dsh.EventText:
		t.answer = e.Text
	case dsh.EventTool:
		e.Reply(t.ask(e.Text))
	case dsh.EventDenied:
		l.denied = cmp.Or(l.place.Denied(e.ExitCode, l.redact(e.Text)), l.denied)
	case dsh.EventIdle:
		if err := e.TurnError(); err != nil {
			t.conclude(err)
		} else if !t.over && l.inbox.sealIfRead() {
			t.conclude(nil)
		} // otherwise an unread text starts another turn
	case dsh.EventLost:
		t.conclude(e.Err)
	}
}

func (t *conversation) conclude(err error) {
	if !t.over {
		t.over, t.err = true, err
	}
}

func (t *conversation) read(id string) {
	l := t.run
	if id == t.opener {
		t.opener = ""
	}
	if !l.HasSession {
		l.HasSession = true
		l.stopIfUnsaved(l.crew.store.MarkSession(l.ID))
	}
	if l.inbox.has(id) {
		l.stopIfUnsaved(l.crew.store.MarkSteerRead(id))
		l.inbox.markRead(id)
		l.progressed.Fire()
	}
}

// ask takes a question, unless a text from the director is still unread: that may hold the answer.
func (t *conversation) ask(args string) (dsh.ToolResult, error) {
	question, err := worker.Question(args)
	if err != nil {
		return dsh.ToolResult{}, err
	}
	if !t.run.inbox.sealIfRead() {
		return dsh.ToolResult{Text: worker.QuestionHeld}, nil
	}
	t.questions = append(t.questions, question)
	return dsh.ToolResult{Text: worker.QuestionSent, EndTurn: true}, nil
}
