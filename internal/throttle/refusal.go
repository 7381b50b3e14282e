package throttle

import (
	"context"
	"time"
)

// After this many pings in a row that tell nothing, a refusal is taken to stand.
const maxUnclear = 3

// Refusal is a provider's refusal of the account. It lasts until a later request is served.
type Refusal struct {
	Cause string
	// Since is when it began, and Pinged when the newest ping began that confirmed it.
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
}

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
	if t.refusal == nil && number > t.served {
		now := time.Now()
		t.refusal = &refusal{Refusal: Refusal{Cause: cause, Since: now}, number: t.granted, next: now.Add(firstPause)}
		t.refusalChanged.Fire()
	}
}

func (t *Throttle) accept(number int) {
	if t.refusal != nil && number > t.refusal.number {
		t.refusal = nil
		t.refusalChanged.Fire()
	}
}

// HurryPing makes the next ping due now.
func (t *Throttle) HurryPing() {
	t.update(func() {
		if r := t.refusal; r != nil && !r.pinging && time.Now().Before(r.next) {
			r.next = time.Now()
			t.refusalChanged.Fire()
		}
	})
}

// PingDue fires when PingAccount should be called. It is nil during a ping, and without a refusal.
func (t *Throttle) PingDue() (due <-chan time.Time) {
	t.update(func() {
		if r := t.refusal; r != nil && !r.pinging {
			due = time.After(time.Until(r.next))
		}
	})
	return due
}

// PingAccount finds out whether the refusal is over, unless that is not due or another caller is at it. It reports whether it did.
func (t *Throttle) PingAccount(ctx context.Context, ping Ping) bool {
	var r *refusal
	began := time.Now()
	t.update(func() {
		if t.refusal != nil && !t.refusal.pinging && !began.Before(t.refusal.next) {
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
			t.refusal = nil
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
