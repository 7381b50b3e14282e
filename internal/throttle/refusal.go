package throttle

import (
	"context"
	"time"
)

// After this many pings in a row that tell nothing, a refusal is taken to stand.
const maxUnclear = 3

// Refusal is a provider's refusal of the account. It lasts until a later request is served.
// A low balance may pay for a ping and for nothing larger, so a ping that gets through only earns one run a trial.
type Refusal struct {
	Cause string
	// Since is when it began, and Pinged when a ping or a trial last confirmed it. That is zero once a ping has got through.
	Since, Pinged time.Time
}

type refusal struct {
	Refusal
	// number is the throttle's newest when it began.
	number int
	// pings counts them all, and unclear the newest in a row that failed for another reason.
	pings, unclear int
	// next is when the next ping is due, and pinging is set during one.
	next    time.Time
	pinging bool
	trial   *trial
	// misled is set once a trial has been refused. Pings then wait for HurryPing, or each would cost the queue a run.
	misled bool
}

// trial is leave for one run to find out whether the refusal is over.
type trial struct {
	// number is the throttle's newest when it was offered.
	number int
	taken  bool
}

func (r *refusal) awaitsPing() bool { return r != nil && !r.pinging && r.trial == nil && !r.misled }

// Refusal is the current one, if there is one.
func (t *Throttle) Refusal() (Refusal, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refusal == nil {
		return Refusal{}, false
	}
	return t.refusal.Refusal, true
}

// RefusalChanged closes when Refusal may have another answer, or a ping is due sooner.
func (t *Throttle) RefusalChanged() <-chan struct{} { return t.refusalChanged.Next() }

func (t *Throttle) refuse(number int, cause string) {
	switch r, now := t.refusal, time.Now(); {
	case r != nil && r.trial != nil && number > r.trial.number:
		r.Cause, r.Pinged, r.trial, r.misled = cause, now, nil, true
		t.refusalChanged.Fire()
	case r == nil && number > t.served:
		t.refusal = &refusal{Refusal: Refusal{Cause: cause, Since: now}, number: t.granted, next: now.Add(firstPause)}
		t.refusalChanged.Fire()
	}
}

// RestoreRefusal takes over a refusal that an earlier daemon met, unless this one has learnt better.
func (t *Throttle) RestoreRefusal(cause string, since time.Time) {
	t.update(func() {
		if t.refusal == nil && t.served == 0 {
			t.refusal = &refusal{Refusal: Refusal{Cause: cause, Since: since}, number: t.granted, next: time.Now()}
			t.refusalChanged.Fire()
		}
	})
}

func (t *Throttle) accept(number int) {
	if t.refusal != nil && number > t.refusal.number {
		t.refusal = nil
		t.refusalChanged.Fire()
	}
}

// TakeTrial returns nil unless a trial is on offer. The run that gets it must call done when it stops working.
func (t *Throttle) TakeTrial() (done func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.refusal
	if r == nil || r.trial == nil || r.trial.taken {
		return nil
	}
	mine := r.trial
	mine.taken = true
	return func() {
		t.update(func() {
			if r.trial == mine { // it has shown nothing
				r.trial = nil
				t.refusalChanged.Fire()
			}
		})
	}
}

// HurryPing makes the next ping due now.
func (t *Throttle) HurryPing() {
	t.update(func() {
		if r := t.refusal; r != nil && (r.misled || r.awaitsPing() && time.Now().Before(r.next)) {
			r.next, r.misled = time.Now(), false
			t.refusalChanged.Fire()
		}
	})
}

// PingDue fires when PingAccount should be called. It is nil while no ping is wanted.
func (t *Throttle) PingDue() (due <-chan time.Time) {
	t.update(func() {
		if r := t.refusal; r.awaitsPing() {
			due = time.After(time.Until(r.next))
		}
	})
	return due
}

// PingAccount finds out whether the refusal may be over, unless that is not due or another caller is at it. It reports whether it did.
func (t *Throttle) PingAccount(ctx context.Context, ping Ping) bool {
	var r *refusal
	began := time.Now()
	t.update(func() {
		if t.refusal.awaitsPing() && !began.Before(t.refusal.next) {
			r, t.refusal.pinging = t.refusal, true
		}
	})
	if r == nil {
		return false
	}
	result := Result{Kind: Broken}
	defer t.update(func() {
		r.pinging = false
		switch {
		case ctx.Err() != nil || t.refusal != r:
		case result.Kind == Served || result.Kind == Final: // to find fault with the request, it had to let the account in
			r.trial, r.Pinged, r.unclear = &trial{number: t.granted}, time.Time{}, 0
		default:
			r.pings++
			r.next = time.Now().Add(max(result.RetryAfter, backoff(r.pings+1)))
			if r.unclear++; result.Kind == Refused || r.unclear >= maxUnclear {
				r.Pinged, r.unclear = began, 0
			}
		}
		t.refusalChanged.Fire()
	})
	result = ping(ctx)
	return true
}
