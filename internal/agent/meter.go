package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"troupe/internal/awake"
	"troupe/internal/dsh"
	"troupe/internal/panics"
	"troupe/internal/prices"
	"troupe/internal/run"
	"troupe/internal/throttle"
)

// Left is what a run still has of its limits. A limit or a budget of zero is none.
type Left struct {
	Time, TimeLimit time.Duration
	// Tokens are left of Budget, which is the run's or the day's, whichever ends first.
	Tokens, Budget int64
	// Money is left of MoneyBudget in the same way.
	Money, MoneyBudget run.Money
}

// Limits are what a Meter holds a run to.
type Limits struct {
	// Outage is how long a request waits for its provider.
	Outage time.Duration
	// Allowance is the run's time, which no such wait uses.
	Allowance    *awake.Allowance
	CheckBudgets func() error
	Left         func() Left
	// Unpriced is set under a budget in dollars, and explains why a request with no price is refused.
	Unpriced func(model run.Model, host string) error
	// Fail is told why a request that might have passed is given up.
	Fail func(error)
}

// Meter decides when a conversation's model requests may go, and counts what they cost.
type Meter struct {
	account Account
	limits  Limits
	ctx     context.Context
	cancel  context.CancelFunc
	admits  sync.WaitGroup

	// failed is the request that is to be sent again, and verdict what the latest failure calls for.
	failed  *request
	verdict dsh.Verdict
	// served is set once the account has been told of a success.
	served bool

	mu                sync.Mutex
	waiting, admitted []*request
}

// request is a model request through all its tries.
type request struct {
	*throttle.Request
	model   run.Model
	failure dsh.Failure
	// withdraw ends its wait for admission.
	withdraw context.CancelFunc
	// shown is the newest word on why it waits.
	shown string
	// resume lets the run's time count again, and counted is since when it has. It is zero while the time is held.
	resume  func()
	counted time.Time
}

// NewMeter admits requests until ctx ends.
func NewMeter(ctx context.Context, account Account, limits Limits) *Meter {
	m := &Meter{account: account, limits: limits}
	m.ctx, m.cancel = context.WithCancel(ctx)
	return m
}

// Left is how far the run is from its limits.
func (m *Meter) Left() Left { return m.limits.Left() }

// Admit lets a request go once its provider can take it, or stops the run if it is over a budget.
func (m *Meter) Admit(e dsh.Event) {
	host, ok := m.pricedHost(e)
	if !ok {
		return
	}
	r := m.failed
	if m.failed = nil; r == nil {
		r = &request{Request: m.account.Throttle(e.Model).NewRequest(e.Model.Name, m.limits.Outage, m.account.Pinger(e.Model)), model: e.Model}
	}
	r.resume, r.counted = m.limits.Allowance.Hold(), time.Time{}
	ctx, withdraw := context.WithCancel(m.ctx)
	r.withdraw = withdraw
	m.mu.Lock()
	m.waiting = append(m.waiting, r)
	m.mu.Unlock()
	m.admits.Go(func() {
		defer withdraw()
		err := panics.Catch(func() error { return r.Admit(ctx, func(pause throttle.Pause) { m.show(r, pause) }) })
		// A try that is in doubt may be one more wait, so its time counts only once it is answered.
		terms := dsh.Admitted{Watch: err == nil && r.InDoubt(), Host: host}
		if terms.Watch {
			outlasted := m.explain(r, throttle.ErrOutlasted)
			r.Watch(func() { m.limits.Fail(outlasted) })
		} else {
			r.count()
		}
		if !m.endWait(ctx, r, err) {
			if ctx.Err() == nil {
				e.Reply(nil, m.giveUp(r, err))
			}
			r.close()
			return
		}
		if err := panics.Catch(m.limits.CheckBudgets); err != nil {
			m.account.Transcript.Stop(run.AsError(err, run.Internal))
			return
		}
		var reply any
		if terms != (dsh.Admitted{}) {
			reply = terms
		}
		e.Reply(reply, nil)
	})
}

// pricedHost is the only host that a request may go to, if a budget in dollars needs that. It refuses one that has no price anywhere.
func (m *Meter) pricedHost(e dsh.Event) (host string, ok bool) {
	if m.limits.Unpriced == nil {
		return "", true
	}
	if host, ok = m.account.Prices.Where(e.Model); !ok {
		err := m.limits.Unpriced(e.Model, "")
		m.limits.Fail(err)
		e.Reply(nil, err)
	}
	return host, ok
}

// Priced adds the cost to an EventUsage, once, so that the run and the day count the same. It returns other events as they are.
func (m *Meter) Priced(e dsh.Event) dsh.Event {
	if e.Kind == dsh.EventUsage {
		e.Usage, _ = m.account.price(e.Model, e.Exchange())
	}
	return e
}

// unpriced explains a request that was bound for a host where it has no price. The plugin has kept it back, if it saw it.
func (m *Meter) unpriced(e dsh.Event) error {
	if m.limits.Unpriced == nil || e.Wire.Endpoint == "" && e.Usage.Tokens() == 0 {
		return nil
	} else if _, priced := m.account.price(e.Model, e.Exchange()); priced {
		return nil
	}
	return m.limits.Unpriced(e.Model, prices.Host(e.Wire.Endpoint))
}

// endWait reports whether the request is admitted: its wait has not failed, and it has not been withdrawn.
func (m *Meter) endWait(ctx context.Context, r *request, err error) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waiting = slices.DeleteFunc(m.waiting, func(other *request) bool { return other == r })
	if err != nil || ctx.Err() != nil {
		return false
	}
	m.admitted = append(m.admitted, r)
	return true
}

func (r *request) count() {
	r.resume()
	r.counted = time.Now()
}

func (r *request) close() {
	r.resume()
	r.Close()
}

func (m *Meter) show(r *request, pause throttle.Pause) {
	activity := "rate limited by " + r.model.Provider
	if pause.Cause != "" {
		activity = fmt.Sprintf("paused: %s is failing (%s)", r.model.Provider, pause.Cause)
	} else if time.Now().Before(pause.Until) {
		activity += " until " + pause.Until.Format(time.TimeOnly)
	}
	if activity != r.shown {
		m.account.Transcript.Note(activity)
	}
	r.shown = activity
	m.account.Transcript.Show(activity)
}

// Answering takes an EventAnswering.
func (m *Meter) Answering() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.admitted) > 0 {
		m.admitted[0].count()
		m.admitted[0].Answering()
	}
}

// Spent accounts for a request that has ended, and decides whether one that failed is sent again.
func (m *Meter) Spent(e dsh.Event) {
	result := m.account.settle(e.Model, e.Exchange())
	m.verdict = dsh.AsConfigured
	r := m.takeAdmitted()
	if err := m.unpriced(e); err != nil {
		m.verdict = dsh.GiveUp
		m.limits.Fail(err)
		if r != nil {
			r.close() // it says nothing of the provider
		}
	} else if r != nil {
		m.end(r, e.Failure, result)
	}
	if e.Reply != nil { // a summary that has failed has no EventFailed
		e.Reply(m.verdict, nil)
	}
}

func (m *Meter) end(r *request, failure dsh.Failure, result throttle.Result) {
	r.resume()
	r.failure = failure
	err := r.End(result)
	switch {
	case result.Kind == throttle.Served && !m.served:
		m.served = true
		m.account.Served(r.model)
	case failure.Overflow():
		m.verdict = dsh.Compact
	case result.Kind == throttle.Refused:
		m.verdict = dsh.GiveUp // DSH may take it for something that passes
	case !result.Kind.MayPass():
	case err != nil:
		m.verdict = dsh.GiveUp
		_ = m.giveUp(r, err) // the verdict tells DSH
	default:
		if !r.counted.IsZero() {
			m.limits.Allowance.Refund(time.Since(r.counted))
		}
		m.account.Transcript.Note("retrying: " + failure.Cause())
		if m.failed != nil {
			m.failed.close()
		}
		m.failed, m.verdict = r, dsh.Retry
		return
	}
	r.close()
}

// giveUp tells of the end of a request's tries, and returns the error that it made of that.
func (m *Meter) giveUp(r *request, why error) error {
	err := m.explain(r, why)
	if err == nil {
		m.account.Transcript.Stop(run.AsError(why, run.Internal))
		return why
	}
	m.limits.Fail(err)
	return errors.New(m.account.Transcript.Redact(err.Message))
}

// explain is nil unless why is one of the throttle's reasons.
func (m *Meter) explain(r *request, why error) *run.Error {
	what, remedy := r.failure.Diagnose()
	if r.failure.Code == "" { // others met the failures
		what = cmp.Or(strings.TrimPrefix(r.shown, "paused: "), "the provider is failing")
		remedy = "resume the run later"
	}
	switch {
	case errors.Is(why, throttle.ErrOutlasted):
		remedy = fmt.Sprintf("the run has waited for %s, which is `outage`; %s", m.limits.Outage, remedy)
	case errors.Is(why, throttle.ErrRetryAfter):
		remedy = fmt.Sprintf("it asks for a wait of %s, and `outage` is %s; resume the run then", r.failure.RetryAfter().Round(time.Second), m.limits.Outage)
	case errors.Is(why, throttle.ErrOwnFault):
		remedy = "it serves other requests, so the cause is in this conversation; resume the run with another model, or start a new one"
	case errors.Is(why, throttle.ErrCostly):
		remedy = "each try was paid for, so no more are made; " + remedy
	case !errors.Is(why, throttle.ErrFinal):
		return nil
	}
	return run.Errorf(run.ModelError, "%s; %s", what, remedy)
}

// takeAdmitted takes the request that has ended. If none is admitted, DSH has dropped one that was still waiting.
// That is withdrawn, or it could become a probe that never ends.
func (m *Meter) takeAdmitted() *request {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.admitted) == 0 {
		if len(m.waiting) > 0 {
			m.waiting[0].withdraw()
		}
		return nil
	}
	r := m.admitted[0]
	m.admitted = m.admitted[1:]
	return r
}

// Verdict says whether the request that has just failed is sent again. A retry passes through Admit like any request.
func (m *Meter) Verdict(dsh.Failure) dsh.Verdict { return m.verdict }

// Close gives back the places of requests that never ended.
func (m *Meter) Close() {
	m.cancel()
	m.admits.Wait()
	for r := m.takeAdmitted(); r != nil; r = m.takeAdmitted() {
		r.close()
	}
	if m.failed != nil {
		m.failed.close()
	}
}
