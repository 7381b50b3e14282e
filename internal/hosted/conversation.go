package hosted

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"troupe/internal/crew"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/team"
	"troupe/internal/worker"
)

// patience is the longest that a Lead, which has no deadline, waits out a provider's rate limit.
const patience = 24 * time.Hour

const (
	goOn = "[troupe] You were stopped or interrupted, and the user has you back. Check what state your last action left, and go on. " +
		"A worker that was killed goes on where it was if you spawn it with resumeFromRunId."
	answerFollows = "The user's answer is the next message."
)

var askTool = dsh.Tool{
	Name:        team.AskTool,
	Description: "Ask the user something that only they can decide, and wait for the answer.",
	Parameters:  json.RawMessage(`{"type":"object","properties":{"question":{"type":"string"}},"required":["question"]}`),
}

var resetCommand = regexp.MustCompile(`(?s)^\s*/` + team.ResetCommand + `(?:\s+(.*?))?\s*$`)

// conversation is one attempt's exchange with a Lead's session.
type conversation struct {
	*lead
	stage   *stage
	redact  func(string) string
	policy  *team.Lead
	session dsh.Session
	// meters are the Lead's and, under true, the reporter's.
	meters map[bool]*crew.Meter

	talking context.Context
	end     context.CancelCauseFunc
	// goalChanged matters while idle: DSH blocks a goal at its round limit without a turn.
	goalChanged chan struct{}

	// unread are the messages that the session has been given and has not yet read.
	unread map[string]bool
	idle   bool
	answer string
	// question is a call of askTool that waits for the user.
	question *dsh.Event
}

func newConversation(l *lead, s *stage) *conversation {
	t := &conversation{
		lead: l, stage: s, redact: s.place.Launch.Redactor(), goalChanged: make(chan struct{}, 1), unread: map[string]bool{},
	}
	t.talking, t.end = context.WithCancelCause(l.ctx)
	t.policy = team.NewLead(t.talking, team.Options{
		Session: l.row.Session, Desk: team.LocalDesk(l.client), Settings: l.settings, Witness: t.witness,
		Hosted: true, BeforeSolo: t.snapshot, Check: l.row.Check,
		Agent: func(ctx context.Context, act team.Act) (view team.View, err error) {
			err = s.host.Act(ctx, act, &view)
			return view, err
		},
	})
	t.meters = map[bool]*crew.Meter{
		false: t.newMeter(spender(l.row.Session), "lead"),
		true:  t.newMeter(team.ReporterOf(l.row.Session), s.settings.ReporterName),
	}
	return t
}

func (t *conversation) newMeter(worker, label string) *crew.Meter {
	note := func(text string) { t.witness(team.LineNote, label+": "+text) }
	return t.client.Meter(t.talking, crew.Account{
		Fingerprint: t.stage.fingerprint, Spender: store.Spending{Project: t.row.Project, Worker: worker, Label: label},
		Patience: patience, Held: note, Note: note, Stop: t.end,
	})
}

func (t *conversation) witness(kind, text string) { t.record(kind, t.redact(text)) }

func (t *conversation) snapshot() error {
	restore, omitted, err := t.client.Snapshot(t.talking)
	if err != nil {
		err = run.Errorf(run.SetupFailed, "your files could not be snapshotted, so the Lead was stopped before it changed any (%v); mend that", err)
		t.end(err)
		return err
	}
	note := "Your files are kept as they are now. To get one back:\n" + restore
	if len(omitted) > 0 {
		note += "\nToo large or unreadable to keep: " + run.List(omitted)
	}
	t.witness(team.LineNote, note)
	return nil
}

// hear passes the plugin's events to the policy.
func (t *conversation) hear(raw json.RawMessage) (any, error) {
	var e team.Event
	if err := json.Unmarshal(raw, &e); err != nil {
		return nil, err
	}
	switch e.Kind {
	case team.EventBroken:
		t.end(run.Errorf(run.SpawnFailed, "%s", e.Text))
	case team.EventGoal:
		select {
		case t.goalChanged <- struct{}{}:
		default:
		}
	}
	return t.policy.Handle(t.talking, e)
}

// hold opens the session, and follows it until it has nothing to do or must stop.
func (t *conversation) hold(leashPrefix []string) (ending, error) {
	if err := t.begin(leashPrefix); err != nil {
		return ending{}, err
	}
	for {
		changed := t.leads.changed.Next()
		if err := t.forward(); err != nil {
			return ending{}, err
		}
		select {
		case <-changed:
			continue
		case <-t.talking.Done():
			return ending{}, context.Cause(t.talking)
		case <-t.goalChanged:
		case <-t.session.Ready():
			t.takeEvents()
		}
		if !t.idle || len(t.unread) > 0 || t.talking.Err() != nil {
			continue
		}
		switch rest, err := t.policy.Resting(); {
		case err != nil:
			return ending{}, err
		case rest == nil:
		case !rest.Done:
			return ending{Paused, rest.Why}, nil
		case !rest.Goal && strings.TrimSpace(t.answer) == "":
			return ending{}, run.Errorf(run.ModelError, "the model's answer was empty")
		default:
			return ending{state: Completed}, nil
		}
	}
}

func (t *conversation) begin(leashPrefix []string) error {
	st, host := t.client.Store(), t.stage.host
	opening, openingErr := t.opening(t.stage, leashPrefix)
	unread, err := st.UnreadLeadLines(t.row.Session)
	if err := cmp.Or(openingErr, err, t.client.Recover(), host.MountLead(t.talking, team.NewSetup(), t.hear)); err != nil {
		return err
	}
	t.session, err = host.Open(opening)
	objectiveUnread := slices.ContainsFunc(unread, func(line store.LeadLine) bool { return line.ID == spender(t.row.Session) })
	if objectiveUnread && run.HasCode(err, run.ResumeNotFound) {
		opening.Resume = false
		t.session, err = host.Open(opening)
	}
	if err == nil {
		err = t.forward()
	}
	if err != nil || len(t.unread) > 0 {
		return err
	}
	return t.steer(uuid.NewString(), goOn)
}

// forward gives the session the user's messages, and carries out their commands.
func (t *conversation) forward() error {
	st := t.client.Store()
	lines, err := st.UnreadLeadLines(t.row.Session)
	for _, line := range lines {
		command := resetCommand.FindStringSubmatch(line.Text)
		switch {
		case err != nil || t.unread[line.ID]:
		case t.session.Has(line.ID):
			err = st.MarkLeadLineRead(line.ID)
		case command != nil && line.Kind == LineUser:
			if err := cmp.Or(t.reset(line.ID, command[1]), st.MarkLeadLineRead(line.ID)); err != nil {
				return err
			}
			return t.forward()
		default:
			err = t.steer(line.ID, line.Text)
		}
	}
	return err
}

func (t *conversation) reset(id, message string) error {
	refusal, err := t.policy.Handle(t.talking, team.Event{Kind: team.EventReset})
	if refusal.Text != "" {
		t.witness(team.LineNote, refusal.Text)
	}
	if err != nil || refusal.Text != "" || message == "" {
		return err
	}
	return t.client.Store().AddLeadLine(t.row.Session, store.LeadLine{Kind: lineTrailing, ID: id + "+", Text: message})
}

func (t *conversation) steer(id, text string) error {
	t.unread[id], t.idle = true, false
	err := t.session.Steer(id, text)
	if t.question != nil {
		t.asking.Store(false)
		t.question.Reply(dsh.ToolResult{Text: answerFollows}, nil)
		t.question = nil
	}
	return err
}

func (t *conversation) takeEvents() {
	for _, e := range t.session.Events() {
		meter := t.meters[e.Child]
		switch e.Kind {
		case dsh.EventRead:
			delete(t.unread, e.ID)
			t.endIf(t.client.Store().MarkLeadLineRead(e.ID))
		case dsh.EventAdmit:
			if t.idle = t.idle && e.Child; t.talking.Err() == nil {
				meter.Admit(e)
			}
		case dsh.EventUsage:
			meter.Spent(e)
		case dsh.EventFailed:
			e.Reply(meter.Verdict(e.Failure), nil)
		case dsh.EventRetry:
			t.witness(team.LineNote, "retrying: "+e.Failure.Cause())
		case dsh.EventText:
			if t.answer = e.Text; strings.TrimSpace(e.Text) != "" {
				t.witness(LineLead, e.Text)
			}
		case dsh.EventCall:
			if !team.IsOwnTool(e.Tool) && !strings.HasSuffix(e.Tool, "_goal") {
				t.witness(LineCall, run.Entry{Tool: e.Tool, Text: e.Text}.Call())
			}
		case dsh.EventTool:
			t.ask(e)
		case dsh.EventIdle:
			if t.idle = true; e.Reason == "error" || e.Reason == "max-tokens" {
				t.end(e.TurnError())
			}
		case dsh.EventLost:
			t.end(e.Err)
		default:
		}
	}
}

func (t *conversation) endIf(err error) {
	if err != nil {
		t.end(err)
	}
}

func (t *conversation) ask(e dsh.Event) {
	question, err := worker.Question(e.Text)
	if err == nil && len(t.unread) > 0 {
		err = errors.New("not asked: a new message from the user follows. Read it, and ask again if you still need to")
	}
	if err != nil {
		e.Reply(nil, err)
		return
	}
	t.question = &e
	t.witness(LineQuestion, question)
	t.asking.Store(true)
	t.leads.changed.Fire()
}

// close frees the session. What it reports on the way still counts.
func (t *conversation) close() {
	t.end(nil)
	t.asking.Store(false)
	t.policy.Close()
	if t.session != nil {
		t.session.Close()
		t.takeEvents()
		t.asking.Store(false)
	}
	for _, meter := range t.meters {
		meter.Close()
	}
}
