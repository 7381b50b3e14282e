package hosted

import (
	"cmp"
	"context"
	"errors"

	"troupe/internal/crew"
	"troupe/internal/run"
	"troupe/internal/store"
)

// OpenRequest starts a Lead, or goes on with the project's newest.
type OpenRequest struct {
	// RequestID makes a retry harmless.
	RequestID string `json:"requestId"`
	Resume    bool   `json:"resume,omitempty"`
	// Text is the objective, or with Resume a message from the user, if any.
	Text  string `json:"text,omitempty"`
	Model string `json:"model,omitempty"`
	Check string `json:"check,omitempty"`
}

// Opened is a Lead that has been started or found.
type Opened struct {
	Session string `json:"session"`
	// Checked is set if work has a check to pass before it is merged.
	Checked bool `json:"checked"`
}

// Open returns once the Lead is at work, unless it has completed and is told nothing new.
// What can be refused is refused before anything is stored.
func (ls *Leads) Open(ctx context.Context, cl *crew.Client, req OpenRequest) (Opened, error) {
	if !req.Resume || req.Text != "" {
		if err := crew.CheckText("message", req.Text); err != nil {
			return Opened{}, err
		}
	}
	defer ls.takeTurn(cl)()

	place, placeErr := cl.Place()
	repeated, err := cl.Store().HasLeadLine(req.RequestID)
	if err := cmp.Or(placeErr, err); err != nil {
		return Opened{}, err
	}
	if err := crew.VetCheck(place, req.Check); err != nil {
		return Opened{}, err
	}
	var lines []store.LeadLine
	if req.Text != "" {
		lines = []store.LeadLine{{Kind: LineUser, ID: req.RequestID, Text: place.Launch.Redactor()(req.Text)}}
	}
	req.Resume = req.Resume || repeated
	row, live, err := ls.join(cl, req, lines)
	opened := Opened{Session: row.Session, Checked: row.Check != "" || place.Config.Check != ""}
	if err != nil || live || repeated || row.State == Completed && req.Text == "" {
		return opened, err
	}
	l := ls.newLead(cl.Caller, row)
	stage, err := l.boot(ctx)
	if err == nil {
		l.row.State, l.row.Fingerprint = Running, stage.fingerprint
		if err = ls.admit(l, stage, lines); err != nil {
			stage.release()
		}
	}
	if err != nil {
		l.discard()
	}
	return opened, err
}

// join finds the row that a request means. If its Lead is live, it gives that the lines.
func (ls *Leads) join(cl *crew.Client, req OpenRequest, lines []store.LeadLine) (row store.Lead, live bool, err error) {
	ls.gate.Lock()
	defer ls.gate.Unlock()
	l := ls.live[cl.Project()]
	switch {
	case l != nil && !req.Resume:
		return row, false, run.Errorf(run.InvalidRequest,
			"a team is already at work in this project; `troupe team --resume` shows it, and Ctrl-C there stops it")
	case l != nil && (cmp.Or(req.Model, l.row.ModelSpec) != l.row.ModelSpec || cmp.Or(req.Check, l.row.Check) != l.row.Check):
		return row, false, run.Errorf(run.InvalidRequest, "the team is at work; to change its model or check, stop it with Ctrl-C first")
	case l != nil:
		defer ls.changed.Fire()
		return l.row, true, cl.Store().KeepLead(l.row, lines...)
	case req.Resume:
		if row, err = cl.Store().NewestLead(cl.Project()); errors.Is(err, store.ErrNotFound) {
			err = run.Errorf(run.ResumeNotFound, "this project has had no team; start one with `troupe team OBJECTIVE`")
		}
	default:
		row = store.Lead{Session: sessionPrefix + req.RequestID, Project: cl.Project(), Dir: cl.Dir}
	}
	row.ModelSpec, row.Check = cmp.Or(req.Model, row.ModelSpec), cmp.Or(req.Check, row.Check)
	return row, false, err
}

func (ls *Leads) admit(l *lead, stage *stage, lines []store.LeadLine) error {
	ls.gate.Lock()
	defer ls.gate.Unlock()
	if ls.ctx.Err() != nil {
		return crew.ErrStopping
	}
	if err := l.client.Store().KeepLead(l.row, lines...); err != nil {
		return err
	}
	ls.start(l, stage)
	return nil
}
