// Package throttle decides when model requests may go to a provider that limits them, fails them or refuses the account.
package throttle

import (
	"slices"
	"sync"
	"time"

	"troupe/internal/notify"
)

const (
	firstPause = 500 * time.Millisecond
	maxPause   = 30 * time.Second
	// After this many successes in a row, one more request may run at once.
	successesPerStep = 8
)

// backoff is the wait after the nth failure in a row.
func backoff(n int) time.Duration { return min(firstPause<<min(max(n-1, 0), 16), maxPause) }

// Providers holds a throttle for each provider account. Its zero value is ready.
type Providers struct {
	mu        sync.Mutex
	throttles map[string]*Throttle
}

// Of is the throttle of a provider, for the runs whose settings and keys have this fingerprint.
func (p *Providers) Of(fingerprint, provider string) *Throttle {
	account := fingerprint + provider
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

// Throttle admits requests in the order in which they came. Until one fails it holds none back.
type Throttle struct {
	mu      sync.Mutex
	waiting []*permit
	running int
	// limit is how many may run at once; zero is any number.
	limit     int
	successes int

	// Permits are numbered as they are granted, and only a later one's result says what the provider does now.
	// granted is the newest number, served the newest that succeeded, and paused the newest at the last pause.
	granted, served, paused int
	servedByModel           map[string]int

	// strikes counts the pauses since the last success.
	strikes int
	until   time.Time
	// outage is the failure for which only one request, the probe, may run at a time.
	outage *Result
	probe  *permit
	// lone is the first request to fail since the last success, for no known reason.
	lone *Request

	refusal *refusal
	// refusalChanged fires when a refusal begins or ends, a ping is asked for or over, or a trial ends.
	refusalChanged notify.Signal
}

// permit lets one try of a request run.
type permit struct {
	granted chan struct{}
	// number is zero until then.
	number   int
	released bool
}

// Pause is why a request has to wait.
type Pause struct {
	// Cause is the failure that began it. It is empty for a rate limit.
	Cause string
	Until time.Time
}

// Outage is the cause of the current one, or empty.
func (t *Throttle) Outage() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.currentPause().Cause
}

func (t *Throttle) currentPause() Pause {
	if t.outage == nil {
		return Pause{Until: t.until}
	}
	return Pause{t.outage.Cause, t.until}
}

// update makes a change under the lock, and then grants what that allows.
func (t *Throttle) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	for len(t.waiting) > 0 && t.hasRoom() {
		p := t.waiting[0]
		t.waiting = t.waiting[1:]
		t.running++
		p.number = t.nextNumber()
		if t.outage != nil {
			t.probe = p
		}
		close(p.granted)
	}
}

func (t *Throttle) hasRoom() bool {
	return (t.limit == 0 || t.running < t.limit) && t.probe == nil && !time.Now().Before(t.until)
}

func (t *Throttle) nextNumber() int {
	t.granted++
	return t.granted
}

// release ends a permit, granted or not. It may be repeated.
func (t *Throttle) release(p *permit) {
	t.waiting = slices.DeleteFunc(t.waiting, func(other *permit) bool { return other == p })
	if p.number != 0 && !p.released {
		t.running--
	}
	if p.released = true; t.probe == p {
		t.probe = nil
	}
}

// succeed learns from a request that was served.
func (t *Throttle) succeed(number int, model string) {
	if t.servedByModel == nil {
		t.servedByModel = map[string]int{}
	}
	t.served, t.servedByModel[model] = max(t.served, number), max(t.servedByModel[model], number)
	if t.successes++; t.limit > 0 && t.successes%successesPerStep == 0 {
		t.limit++
	}
	if t.outage == nil || number > t.paused {
		t.strikes, t.outage, t.probe, t.lone = 0, nil, nil, nil
	}
	t.accept(number)
}

// pause holds everyone back: for retryAfter, or without one for longer each time. The failures of one burst are one strike.
func (t *Throttle) pause(number int, retryAfter time.Duration) {
	if number > t.paused {
		t.strikes++
		t.paused = t.granted
	}
	wait := retryAfter
	if wait <= 0 {
		wait = backoff(t.strikes)
	}
	if until := time.Now().Add(wait); until.After(t.until) {
		t.until = until
		time.AfterFunc(wait, func() { t.update(func() {}) })
	}
}
