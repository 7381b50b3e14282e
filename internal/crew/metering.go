package crew

import (
	"context"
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

// Account is whose model requests a Meter sees to.
type Account struct {
	// Fingerprint tells which accounts share a provider's rate limit.
	Fingerprint string
	// Spender has the project, worker and label to count under.
	Spender store.Spending
	// Patience is the longest Retry-After that is worth waiting for.
	Patience time.Duration
	// Held says why a request waits, and Note why one is sent again.
	Held, Note func(string)
	// Stop is called when a budget is spent, or spending cannot be counted.
	Stop func(error)

	check func() error
}

// Meter decides when a conversation's model requests may go, and counts what they cost.
type Meter struct {
	account Account
	crew    *Crew
	ctx     context.Context
	cancel  context.CancelFunc
	admits  sync.WaitGroup

	// retryLimited is the throttle's word on the latest 429.
	retryLimited bool
	stalls       int

	mu      sync.Mutex
	permits []*throttle.Permit
}

func (c *Crew) newMeter(ctx context.Context, account Account) *Meter {
	m := &Meter{crew: c, account: account}
	m.ctx, m.cancel = context.WithCancel(ctx)
	return m
}

func (l *liveRun) newMeter(held func(string)) *Meter {
	limit, _ := l.timeLimit()
	return l.crew.newMeter(l.ctx, Account{
		Fingerprint: l.Fingerprint, Spender: store.Spending{Project: l.Project, Worker: l.Worker, Label: l.Label},
		Patience: limit, Held: held, Note: l.note, check: l.checkBudgets,
		Stop: func(err error) { l.stop(run.AsError(err, run.Internal)) },
	})
}

// Admit lets a request go once its provider can take it, or stops the account if it is over a budget.
func (m *Meter) Admit(e dsh.Event) {
	provider := m.crew.providers.Of(m.account.Fingerprint + e.Model.Provider)
	m.admits.Go(func() {
		permit, err := provider.Admit(m.ctx, func(until time.Time) {
			activity := "rate limited by " + e.Model.Provider
			if time.Now().Before(until) {
				activity += " until " + until.Format(time.TimeOnly)
			}
			m.account.Held(activity)
		})
		if err != nil {
			return // the session is closing, which cancels the request
		}
		m.mu.Lock()
		m.permits = append(m.permits, permit)
		m.mu.Unlock()
		if err := m.account.check(); err != nil {
			m.account.Stop(err)
			return
		}
		e.Reply(nil, nil)
	})
}

// Spent accounts for a request that has ended.
func (m *Meter) Spent(e dsh.Event) {
	if e.Usage != (run.Usage{}) {
		spent := m.account.Spender
		spent.Day, spent.Model, spent.Usage = store.Day(time.Now()), e.Model.Provider+"/"+e.Model.Name, e.Usage
		if err := m.crew.store.AddSpending(spent); err != nil {
			m.account.Stop(err)
		}
	}
	permit := m.takePermit()
	switch wait := e.Failure.RetryAfter(); {
	case permit == nil:
	case e.Failure.Code == "":
		m.stalls = 0
		permit.Succeeded()
	case e.Failure.Code == dsh.RateLimited && wait < m.account.Patience:
		m.retryLimited = permit.Limited(wait)
	default:
		m.retryLimited = false
		permit.Release()
	}
}

func (m *Meter) takePermit() *throttle.Permit {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.permits) == 0 {
		return nil
	}
	permit := m.permits[0]
	m.permits = m.permits[1:]
	return permit
}

// Verdict says whether a failed request is sent again. A retry passes through Admit like any request.
func (m *Meter) Verdict(failure dsh.Failure) dsh.Verdict {
	switch failure.Code {
	case dsh.RateLimited:
		if !m.retryLimited {
			return dsh.GiveUp
		}
		m.account.Note("retrying: " + failure.Cause())
		return dsh.Retry
	case dsh.Stalled:
		if m.stalls++; m.stalls > stallRetries {
			return dsh.GiveUp
		}
	}
	return dsh.AsConfigured
}

// Close gives back the permits of requests that never ended.
func (m *Meter) Close() {
	m.cancel()
	m.admits.Wait()
	for permit := m.takePermit(); permit != nil; permit = m.takePermit() {
		permit.Release()
	}
}

// Meter counts an account's model requests against the day's budget and its provider's throttle, until ctx ends.
func (cl *Client) Meter(ctx context.Context, account Account) *Meter {
	account.check = cl.CheckDayBudget
	return cl.crew.newMeter(ctx, account)
}
