package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"troupe/internal/crew"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/team"
)

// A Lead fails once this many hosts in a row have died under it, each within steadyTime.
const (
	maxLosses  = 4
	steadyTime = time.Minute
)

var errStopped = errors.New("stopped by the user")

// lead is a Lead that has a driver.
type lead struct {
	leads *Leads
	// row is as it was admitted.
	row store.Lead
	// client is the Lead as a director, with the environment of the shell that started it.
	client *crew.Client

	ctx  context.Context
	stop context.CancelCauseFunc
	done chan struct{}
	// asking is set while the Lead waits for the user's answer.
	asking atomic.Bool
}

func (ls *Leads) newLead(caller crew.Caller, row store.Lead) *lead {
	caller.Director, caller.Dir = crew.HostedPrefix+row.Session, row.Dir
	l := &lead{leads: ls, row: row, client: ls.crew.Attach(caller), done: make(chan struct{})}
	l.ctx, l.stop = context.WithCancelCause(ls.ctx)
	return l
}

func (l *lead) discard() {
	l.stop(nil)
	l.client.Detach()
}

// ending is a state other than Running, and what the user is told of it.
type ending struct{ state, why string }

// drive sees a Lead to an ending, or leaves it Running for the next daemon. Without a stage it boots one.
func (l *lead) drive(s *stage) {
	defer l.discard()
	for ; ; s = nil {
		end, err := l.work(s)
		switch {
		case errors.Is(err, crew.ErrStopping):
			return
		case errors.Is(err, errStopped):
			end = ending{state: Stopped}
			if err := l.client.Quit(l.leads.ctx); err != nil {
				end.why = fmt.Sprintf("Its workers could not all be stopped (%v); run `troupe kill --all`.", err)
			}
		case run.HasCode(err, run.BudgetExceeded):
			end = ending{Paused, run.AsError(err, run.Internal).Line()}
		case err != nil:
			end = ending{Failed, run.AsError(err, run.SpawnFailed).Line()}
		}
		if l.finish(end, err == nil) {
			return
		}
	}
}

// finish stores the ending, unless that is a rest which a new message has overtaken.
func (l *lead) finish(end ending, resting bool) bool {
	ls, st := l.leads, l.client.Store()
	ls.gate.Lock()
	defer ls.gate.Unlock()
	if unread, _ := st.UnreadLeadLines(l.row.Session); resting && len(unread) > 0 {
		return false
	}
	row := l.row
	row.State = end.state
	var lines []store.LeadLine
	if end.why != "" {
		lines = append(lines, store.LeadLine{Kind: team.LineNote, Text: end.why})
	}
	if err := st.KeepLead(row, lines...); err != nil {
		slog.Error("store a Lead's ending", "session", row.Session, "error", err) // it then counts as interrupted
	}
	delete(ls.live, row.Project)
	ls.changed.Fire()
	return true
}

func (l *lead) work(s *stage) (end ending, err error) {
	for losses := 0; ; s = nil {
		began := time.Now()
		if s == nil && l.ctx.Err() == nil {
			s, err = l.boot(l.ctx)
		}
		if s != nil {
			end, err = l.attempt(s)
			if err != nil && l.ctx.Err() == nil {
				err = redacted{err, s.place.Launch.Redactor()}
			}
		}
		losses++
		if time.Since(began) > steadyTime {
			losses = 1
		}
		switch {
		case l.ctx.Err() != nil:
			return end, context.Cause(l.ctx)
		case !errors.Is(err, dsh.ErrHostLost):
			return end, err
		case losses == maxLosses:
			return end, run.Errorf(run.NonzeroExit, "DSH died %d times in a row under the Lead: %v; run `troupe doctor`", losses, err)
		}
		l.record(team.LineNote, fmt.Sprintf("%v; resuming", err))
	}
}

// redacted is an error whose text may quote a provider or a host, and so a key.
type redacted struct {
	error
	redact func(string) string
}

func (r redacted) Error() string { return r.redact(r.error.Error()) }
func (r redacted) Unwrap() error { return r.error }

// attempt works in one host. When it returns, the session is free and the attempt's processes are gone.
func (l *lead) attempt(s *stage) (ending, error) {
	defer s.release()
	leash, bounds, err := l.client.Confine(s.place, l.row.Session)
	if err != nil {
		return ending{}, err
	}
	talk := newConversation(l, s)
	end, err := talk.hold(bounds)
	stray := leash.EndDuring(talk.close)
	return end, cmp.Or(err, stray)
}
