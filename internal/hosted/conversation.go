package hosted

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"troupe/internal/crew"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/team"
)

// conversation is one attempt's exchange with a Lead's session.
type conversation struct {
	*lead
	stage                    *stage
	redact                   func(string) string
	policy                   *team.Lead
	session                  dsh.Session
	leadMeter, reporterMeter *crew.Meter

	talking context.Context
	end     context.CancelCauseFunc
	// goalChanged matters while idle: DSH blocks a goal at its round limit without a turn.
	goalChanged chan struct{}

	// unread are the messages that the session has been given and has not yet read.
	unread map[string]bool
	idle   bool
	answer string
	// cutShort is why the last turn did not complete, if it did not.
	cutShort error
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
	t.leadMeter = t.newMeter(spender(l.row.Session), "lead")
	t.reporterMeter = t.newMeter(crew.ReporterOf(l.row.Session), s.settings.ReporterName)
	return t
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

// hold opens the session, and follows it until it has nothing to do or must stop.
func (t *conversation) hold(bounds dsh.Bounds) (ending, error) {
	if err := t.begin(bounds); err != nil {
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
		if !t.idle || len(t.unread) > 0 && t.cutShort == nil || t.talking.Err() != nil {
			continue
		}
		if rest, err := t.policy.Resting(); err != nil {
			return ending{}, err
		} else if rest != nil {
			return t.conclude(*rest)
		}
	}
}

// conclude is how a session ends that has nothing to do.
func (t *conversation) conclude(rest team.Rest) (ending, error) {
	switch {
	case len(t.unread) > 0, rest.Done && !rest.Goal && t.cutShort != nil:
		return ending{}, t.cutShort
	case !rest.Done:
		return ending{Paused, rest.Why}, nil
	case !rest.Goal && strings.TrimSpace(t.answer) == "":
		return ending{}, run.Errorf(run.ModelError, "the model's answer was empty")
	case rest.Solo && t.row.Check != "":
		t.witness(team.LineNote, "checking: "+t.row.Check)
		return ending{state: Completed}, t.client.CheckInPlace(t.talking, t.stage.place, t.row.Check)
	}
	return ending{state: Completed}, nil
}

func (t *conversation) begin(bounds dsh.Bounds) error {
	st, host := t.client.Store(), t.stage.host
	opening := t.opening(t.stage, bounds)
	unread, err := st.UnreadLeadLines(t.row.Session)
	if err != nil {
		return err
	}
	if err := t.client.Recover(); err != nil {
		return err
	}
	if err := host.MountLead(t.talking, team.NewSetup(), t.hear); err != nil {
		return err
	}
	objectiveUnread := slices.ContainsFunc(unread, func(line store.LeadLine) bool { return line.ID == spender(t.row.Session) })
	t.session, err = dsh.OpenOrStart(host, opening, objectiveUnread)
	if err == nil {
		err = t.forward()
	}
	if err != nil || len(t.unread) > 0 {
		return err
	}
	return t.steer(uuid.NewString(), goOn)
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
	t.leadMeter.Close()
	t.reporterMeter.Close()
}
