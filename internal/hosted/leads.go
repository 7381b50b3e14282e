// Package hosted keeps the Leads of `troupe team` in the daemon, each in a DSH process of its own.
package hosted

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"

	"troupe/internal/crew"
	"troupe/internal/run"
	"troupe/internal/store"
)

// The states of a Lead. Any but Running can be resumed, and so can one that was Running under an earlier daemon.
const (
	Running   = "running"
	Completed = "completed"
	Paused    = "paused"
	Stopped   = "stopped"
	Failed    = "failed"
)

// Leads is every hosted Lead of one TROUPE_HOME. A project has at most one that is live.
type Leads struct {
	crew    *crew.Crew
	ctx     context.Context
	stop    context.CancelCauseFunc
	drivers sync.WaitGroup
	// turns has a mutex for each project, held by whoever may give its Lead a driver, also while a host boots.
	turns sync.Map
	// berths has the names of the hosts that Leads are in.
	berths sync.Map

	// gate makes a look at a Lead's row and at live one step.
	gate sync.Mutex
	live map[string]*lead

	changed crew.Signal
}

// New starts with no live Lead.
func New(c *crew.Crew) *Leads {
	ls := &Leads{crew: c, live: map[string]*lead{}}
	ls.ctx, ls.stop = context.WithCancelCause(context.Background())
	return ls
}

// Close interrupts every Lead, and returns once their sessions are closed.
func (ls *Leads) Close() {
	ls.gate.Lock()
	ls.stop(crew.ErrStopping)
	ls.gate.Unlock()
	ls.drivers.Wait()
}

func (ls *Leads) turnOf(cl *crew.Client) *sync.Mutex {
	turn, _ := ls.turns.LoadOrStore(cl.Project(), &sync.Mutex{})
	return turn.(*sync.Mutex)
}

func (ls *Leads) takeTurn(cl *crew.Client) (giveBack func()) {
	turn := ls.turnOf(cl)
	turn.Lock()
	return turn.Unlock
}

// takeBerth names a host that no Lead is in. It takes the first, so that a follow-up or the next team finds it warm.
func (ls *Leads) takeBerth() (name string, vacate func()) {
	for n := 0; ; n++ {
		name := "lead-" + strconv.Itoa(n)
		if _, taken := ls.berths.LoadOrStore(name, true); !taken {
			return name, func() { ls.berths.Delete(name) }
		}
	}
}

func (ls *Leads) liveIn(project string) *lead {
	ls.gate.Lock()
	defer ls.gate.Unlock()
	return ls.live[project]
}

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

// start gives a Lead its driver. The caller holds gate.
func (ls *Leads) start(l *lead, stage *stage) {
	ls.live[l.row.Project] = l
	ls.changed.Fire()
	ls.drivers.Go(func() {
		defer close(l.done)
		l.drive(stage)
	})
}

// Recover sets going again the project's Lead, if an earlier daemon left it running and this shell can run it as it was.
func (ls *Leads) Recover(cl *crew.Client) {
	if !cl.IsShell() || !ls.turnOf(cl).TryLock() {
		return
	}
	defer ls.turnOf(cl).Unlock()
	ls.gate.Lock()
	defer ls.gate.Unlock()
	row, err := cl.Store().NewestLead(cl.Project())
	if err != nil || row.State != Running || ls.live[row.Project] != nil || ls.ctx.Err() != nil {
		return
	}
	place, err := cl.Place()
	if err == nil && len(place.Launch.Command) > 0 && place.Launch.Fingerprint(cl.Store().Salt()) == row.Fingerprint {
		ls.start(ls.newLead(cl.Caller, row), nil)
	}
}

// Stop stops the project's Lead, unless that has ended, and returns once it and its workers are gone.
func (ls *Leads) Stop(ctx context.Context, cl *crew.Client) (stopped bool, _ error) {
	l, err := ls.toStop(cl)
	if l == nil {
		return false, err
	}
	l.stop(errStopped)
	select {
	case <-l.done:
		return true, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// toStop is the project's live Lead. One that is interrupted gets a driver that has only to see it off.
func (ls *Leads) toStop(cl *crew.Client) (*lead, error) {
	defer ls.takeTurn(cl)()
	ls.gate.Lock()
	defer ls.gate.Unlock()
	if l := ls.live[cl.Project()]; l != nil || ls.ctx.Err() != nil {
		return l, context.Cause(ls.ctx)
	}
	row, err := cl.Store().NewestLead(cl.Project())
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil || row.State != Running {
		return nil, err
	}
	l := ls.newLead(cl.Caller, row)
	l.stop(errStopped)
	ls.start(l, nil)
	return l, nil
}

// Busy counts the live Leads, and returns a channel that closes when that may have changed.
func (ls *Leads) Busy() (int, <-chan struct{}) {
	changed := ls.changed.Next()
	ls.gate.Lock()
	defer ls.gate.Unlock()
	return len(ls.live), changed
}

const sessionPrefix = "session-"

// spender is the name under which a session's tokens are counted.
func spender(session string) string { return strings.TrimPrefix(session, sessionPrefix) }
