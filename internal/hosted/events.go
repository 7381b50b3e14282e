package hosted

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"troupe/internal/crew"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/team"
)

// What a Lead's host reports: the plugin's events, and the session's.

// patience is the longest that a Lead, which has no deadline, waits out a provider's rate limit.
const patience = 24 * time.Hour

func (t *conversation) newMeter(worker, label string) *crew.Meter {
	note := func(text string) { t.witness(team.LineNote, label+": "+text) }
	return t.client.Meter(t.talking, crew.Account{
		Fingerprint: t.stage.fingerprint, Spender: store.Spending{Project: t.row.Project, Worker: worker, Label: label},
		Patience: patience, Held: note, Note: note, Stop: t.end,
	})
}

// hear passes the plugin's events to the policy.
func (t *conversation) hear(raw json.RawMessage) (any, error) {
	var e struct {
		team.Event
		Session string `json:"session"`
	}
	if err := json.Unmarshal(raw, &e); err != nil {
		return nil, err
	}
	if e.Session != "" && e.Session != t.row.Session {
		return nil, errors.New("that session has left this host")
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
	return t.policy.Handle(t.talking, e.Event)
}

func (t *conversation) takeEvents() {
	for _, e := range t.session.Events() {
		meter := t.leadMeter
		if e.Child {
			meter = t.reporterMeter
		}
		switch e.Kind {
		case dsh.EventRead:
			delete(t.unread, e.ID)
			t.endIf(t.client.Store().MarkLeadLineRead(e.ID))
		case dsh.EventAdmit:
			t.idle = t.idle && e.Child
			if t.talking.Err() == nil {
				meter.Admit(e)
			}
		case dsh.EventUsage:
			meter.Spent(e)
		case dsh.EventFailed:
			e.Reply(meter.Verdict(e.Failure), nil)
		case dsh.EventRetry:
			t.witness(team.LineNote, "retrying: "+e.Failure.Cause())
		case dsh.EventText:
			t.answer = e.Text
			if strings.TrimSpace(e.Text) != "" {
				t.witness(LineLead, e.Text)
			}
		case dsh.EventCall:
			if !team.IsOwnTool(e.Tool) && !strings.HasSuffix(e.Tool, "_goal") {
				t.witness(LineCall, run.Entry{Tool: e.Tool, Text: e.Text}.Call())
			}
		case dsh.EventTool:
			t.ask(e)
		case dsh.EventIdle:
			t.turnEnded(e)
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

// turnEnded goes on after a turn that was only turned away, as a goal's stale round is. Whether that matters shows at rest.
func (t *conversation) turnEnded(e dsh.Event) {
	t.idle, t.cutShort = true, nil
	if err := e.TurnError(); err != nil {
		t.cutShort = err
	}
	if e.Reason == "error" || e.Reason == "max-tokens" {
		t.end(t.cutShort)
	}
}
