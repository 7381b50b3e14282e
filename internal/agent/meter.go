package agent

import (
	"context"
	"sync"
	"time"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/panics"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/throttle"
)

// stallRetries is how often a request whose stream went silent is sent again. With DSH's five
// minutes of patience, more would turn a dead provider into a missed deadline.
const stallRetries = 2

// Account is whose model requests a Meter counts.
type Account struct {
	Store      *store.Store
	Providers  *throttle.Providers
	Transcript *Transcript
	// Fingerprint tells which accounts share a provider's rate limit.
	Fingerprint string
	// Spender has the project, worker and label to count under.
	Spender api.Spending
	// MaxWait is the longest Retry-After that is worth waiting for.
	MaxWait      time.Duration
	CheckBudgets func() error
	Left         func() Left
}

// Left is what a run still has of its limits. A TimeLimit or a Budget of zero is none.
type Left struct {
	Time, TimeLimit time.Duration
	// Tokens are left of Budget, which is the run's or the day's, whichever ends first.
	Tokens, Budget int64
}

// Left is how far the run is from its limits.
func (m *Meter) Left() Left { return m.account.Left() }

// Meter decides when a conversation's model requests may go, and counts what they cost.
type Meter struct {
	account Account
	ctx     context.Context
	cancel  context.CancelFunc
	admits  sync.WaitGroup

	// retryLimited is set if the throttle allows a retry of the latest 429.
	retryLimited bool
	stalls       int

	mu      sync.Mutex
	permits []*throttle.Permit
}

// NewMeter admits requests until ctx ends.
func NewMeter(ctx context.Context, account Account) *Meter {
	m := &Meter{account: account}
	m.ctx, m.cancel = context.WithCancel(ctx)
	return m
}

// Admit lets a request go once its provider can take it, or stops the run if it is over a budget.
func (m *Meter) Admit(e dsh.Event) {
	provider := m.account.Providers.Of(m.account.Fingerprint + e.Model.Provider)
	m.admits.Go(func() {
		permit, err := provider.Admit(m.ctx, func(until time.Time) {
			activity := "rate limited by " + e.Model.Provider
			if time.Now().Before(until) {
				activity += " until " + until.Format(time.TimeOnly)
			}
			m.account.Transcript.Activity(activity)
		})
		if err != nil {
			return // the session is closing, which cancels the request
		}
		m.mu.Lock()
		m.permits = append(m.permits, permit)
		m.mu.Unlock()
		if err := panics.Catch(m.account.CheckBudgets); err != nil {
			m.account.Transcript.Stop(run.AsError(err, run.Internal))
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
		m.account.Transcript.saved(m.account.Store.AddSpending(spent))
	}
	permit := m.takePermit()
	switch wait := e.Failure.RetryAfter(); {
	case permit == nil:
	case e.Failure.Code == "":
		m.stalls = 0
		permit.Succeeded()
	case e.Failure.Code == dsh.RateLimited && wait < m.account.MaxWait:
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
		m.account.Transcript.Note("retrying: " + failure.Cause())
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
