package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"troupe/internal/config"
	"troupe/internal/crew"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/team"
	"troupe/internal/worker"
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

// stage is a host that one attempt has to itself.
type stage struct {
	host        dsh.Host
	release     func()
	place       worker.Place
	settings    config.Team
	model       run.Model
	fingerprint string
}

func (l *lead) settings() (config.Team, error) {
	place, err := l.client.Place()
	if err != nil {
		return config.Team{}, err
	}
	return place.Config.Team.With("")
}

func (l *lead) boot(ctx context.Context) (*stage, error) {
	place, placeErr := l.client.Place()
	settings, err := l.settings()
	if err := cmp.Or(placeErr, err); err != nil {
		return nil, run.AsError(err, run.InvalidRequest)
	}
	berth, vacate := l.leads.takeBerth()
	place.Launch.Lead, place.Launch.Isolate = true, berth
	place.Launch.FullTools, place.Config.FullTools = true, true
	host, model, release, err := l.client.Host(ctx, place, cmp.Or(l.row.ModelSpec, settings.Model))
	if err != nil {
		vacate()
		return nil, err
	}
	s := &stage{host: host, model: model, place: place, settings: settings, release: func() { release(); vacate() }}
	s.fingerprint = place.Launch.Fingerprint(l.client.Store().Salt())
	return s, nil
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
		if losses++; time.Since(began) > steadyTime {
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
	leash := l.client.Leash(l.row.Session)
	talk := newConversation(l, s)
	end, err := talk.hold(leash.Prefix())
	return end, cmp.Or(err, leash.EndDuring(talk.close))
}

// opening is a worker's, but for its persona, its goal tools and whom it asks.
func (l *lead) opening(s *stage, leashPrefix []string) (dsh.Opening, error) {
	bounds, err := s.place.Bounds(crew.HostedSlot, leashPrefix)
	prompt := worker.Prompt(s.place, s.host.Tools())
	prompt.Sections = map[string]string{}
	prompt.DeniedTools = slices.DeleteFunc(prompt.DeniedTools, func(tool string) bool { return tool == "create_goal" })
	return dsh.Opening{
		Session: l.row.Session, Resume: true, Dir: l.row.Dir, Model: s.model, Bounds: bounds, Prompt: prompt, Tools: []dsh.Tool{askTool},
	}, err
}
