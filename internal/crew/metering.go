package crew

import (
	"context"
	"fmt"
	"sync"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/throttle"
)

// stallRetries is how often a request whose stream went silent is sent again. With DSH's five
// minutes of patience, more would turn a dead provider into a missed deadline.
const stallRetries = 2

// meter decides when a conversation's model requests may go, and counts what they cost.
type meter struct {
	run    *liveRun
	held   func(why string)
	ctx    context.Context
	cancel context.CancelFunc
	admits sync.WaitGroup

	// retryLimited is the throttle's word on the latest 429.
	retryLimited bool
	stalls       int

	mu      sync.Mutex
	permits []*throttle.Permit
}

func newMeter(l *liveRun, held func(string)) *meter {
	m := &meter{run: l, held: held}
	m.ctx, m.cancel = context.WithCancel(l.ctx)
	return m
}

// admit lets a request go once its provider can take it, or stops the run if it is over a budget.
func (m *meter) admit(e dsh.Event) {
	l := m.run
	provider := l.crew.providers.Of(l.Fingerprint + e.Model.Provider)
	m.admits.Go(func() {
		permit, err := provider.Admit(m.ctx, func(until time.Time) {
			activity := "rate limited by " + e.Model.Provider
			if time.Now().Before(until) {
				activity += " until " + until.Format(time.TimeOnly)
			}
			m.held(activity)
		})
		if err != nil {
			return // the session is closing, which cancels the request
		}
		m.mu.Lock()
		m.permits = append(m.permits, permit)
		m.mu.Unlock()
		if err := l.checkBudgets(); err != nil {
			l.stop(run.AsError(err, run.Internal))
			return
		}
		e.Reply(nil, nil)
	})
}

// spent accounts for a request that has ended.
func (m *meter) spent(e dsh.Event) {
	l := m.run
	if e.Usage != (run.Usage{}) {
		l.stopIfUnsaved(l.crew.store.AddSpending(store.Spending{
			Day: store.Day(time.Now()), Project: l.Project, Worker: l.Worker, Label: l.Label,
			Model: e.Model.Provider + "/" + e.Model.Name, Usage: e.Usage,
		}))
	}
	permit := m.takePermit()
	limit, _ := l.timeLimit()
	switch wait := e.Failure.RetryAfter(); {
	case permit == nil:
	case e.Failure.Code == "":
		m.stalls = 0
		permit.Succeeded()
	case e.Failure.Code == dsh.RateLimited && wait < limit:
		m.retryLimited = permit.Limited(wait)
	default:
		m.retryLimited = false
		permit.Release()
	}
}

func (m *meter) takePermit() *throttle.Permit {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.permits) == 0 {
		return nil
	}
	permit := m.permits[0]
	m.permits = m.permits[1:]
	return permit
}

// verdict says whether a failed request is sent again. A retry passes through admit like any request.
func (m *meter) verdict(failure dsh.Failure) dsh.Verdict {
	switch failure.Code {
	case dsh.RateLimited:
		if !m.retryLimited {
			return dsh.GiveUp
		}
		m.run.note("retrying: " + failure.Cause())
		return dsh.Retry
	case dsh.Stalled:
		if m.stalls++; m.stalls > stallRetries {
			return dsh.GiveUp
		}
	}
	return dsh.AsConfigured
}

func (m *meter) close() {
	m.cancel()
	m.admits.Wait()
	for permit := m.takePermit(); permit != nil; permit = m.takePermit() {
		permit.Release()
	}
}

// checkBudgets reads the store, so that what was spent before a restart still counts.
func (l *liveRun) checkBudgets() error {
	c, budget := l.crew, l.place.Config.Budget
	r, err := c.store.Run(l.ID)
	if err != nil {
		return err
	}
	if spent := r.Usage.Billed(); budget.Run > 0 && spent >= budget.Run {
		return c.overBudget("this run has", spent, "budget.run", budget.Run, "resume it to go on")
	}
	return c.checkDayBudget(budget.Day)
}

func (c *Crew) checkDayBudget(budget int64) error {
	if budget == 0 {
		return nil
	}
	spent, err := c.store.SpentOn(store.Day(time.Now()))
	if err != nil || spent < budget {
		return err
	}
	return c.overBudget("today's runs have", spent, "budget.day", budget, "resume it tomorrow")
}

func (c *Crew) overBudget(who string, spent int64, key string, budget int64, remedy string) error {
	return &run.Error{Code: run.BudgetExceeded, Message: fmt.Sprintf(
		"%s spent %d tokens, and `%s` is %d; %s, or raise that in %s", who, spent, key, budget, remedy, c.home.Join("config.yaml"))}
}
