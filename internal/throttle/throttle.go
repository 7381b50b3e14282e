// Package throttle slows all requests to one provider together when it answers 429.
package throttle

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	firstPause = 500 * time.Millisecond
	maxPause   = time.Minute
	// After this many successes in a row, one more request may run at once.
	successesPerStep = 8
	// After this many pauses of troupe's own choosing with no success, waiting is unlikely to help.
	maxStrikes = 12
)

// Providers holds a throttle for each provider account. Its zero value is ready.
type Providers struct {
	mu        sync.Mutex
	throttles map[string]*Throttle
}

// Of is the account's throttle.
func (p *Providers) Of(account string) *Throttle {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.throttles == nil {
		p.throttles = map[string]*Throttle{}
	}
	if p.throttles[account] == nil {
		p.throttles[account] = &Throttle{}
	}
	return p.throttles[account]
}

// Throttle admits requests in the order in which they came. Until a 429 it holds none back.
type Throttle struct {
	mu      sync.Mutex
	waiting []*Permit
	running int
	// limit is how many may run at once; zero is any number.
	limit     int
	successes int
	strikes   int
	// pauses counts them, so that the 429s of one burst are one strike.
	pauses int
	until  time.Time
}

// Permit lets one request run. One of Succeeded, Limited and Release must follow; later calls do nothing.
type Permit struct {
	throttle *Throttle
	granted  chan struct{}
	// These are guarded by the throttle's lock.
	running bool
	pauses  int
}

// Admit waits for a turn. If that is not at once, it first calls held with the end of the current pause, if any.
func (t *Throttle) Admit(ctx context.Context, held func(until time.Time)) (*Permit, error) {
	p := &Permit{throttle: t, granted: make(chan struct{})}
	t.mu.Lock()
	t.waiting = append(t.waiting, p)
	t.grant()
	running, until := p.running, t.until
	t.mu.Unlock()
	if running {
		return p, nil
	}
	held(until)
	select {
	case <-p.granted:
		return p, nil
	case <-ctx.Done():
		p.Release()
		return nil, context.Cause(ctx)
	}
}

func (t *Throttle) grant() {
	for len(t.waiting) > 0 && (t.limit == 0 || t.running < t.limit) && !time.Now().Before(t.until) {
		p := t.waiting[0]
		t.waiting = t.waiting[1:]
		t.running++
		p.running, p.pauses = true, t.pauses
		close(p.granted)
	}
}

// settle ends a permit, and lets learn adjust the throttle if its request ran.
func (p *Permit) settle(learn func(*Throttle)) {
	t := p.throttle
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = slices.DeleteFunc(t.waiting, func(other *Permit) bool { return other == p })
	if p.running {
		p.running = false
		t.running--
		learn(t)
	}
	t.grant()
}

// Release ends a request that says nothing about the provider's limits.
func (p *Permit) Release() { p.settle(func(*Throttle) {}) }

// Succeeded ends a request that the provider served.
func (p *Permit) Succeeded() {
	p.settle(func(t *Throttle) {
		t.strikes = 0
		t.successes++
		if t.limit > 0 && t.successes%successesPerStep == 0 {
			t.limit++
		}
	})
}

// Limited ends a request that got a 429, and pauses everyone: for retryAfter, or without one for longer
// each time. It reports whether the request is worth trying again.
func (p *Permit) Limited(retryAfter time.Duration) (retry bool) {
	p.settle(func(t *Throttle) {
		// Those still running are as many as the provider has shown that it takes.
		t.limit, t.successes = max(1, t.running), 0
		pause := retryAfter
		if pause <= 0 {
			if p.pauses == t.pauses {
				t.strikes++
			}
			pause = min(firstPause<<min(max(t.strikes-1, 0), maxStrikes), maxPause)
		}
		retry = retryAfter > 0 || t.strikes <= maxStrikes
		t.pauses++
		if until := time.Now().Add(pause); until.After(t.until) {
			t.until = until
			time.AfterFunc(pause, t.resume)
		}
	})
	return retry
}

func (t *Throttle) resume() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.grant()
}
