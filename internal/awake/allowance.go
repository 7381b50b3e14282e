package awake

import (
	"sync"
	"time"
)

// Allowance is a span of time that is used up only while it runs, nothing holds it, and the machine is awake.
// Any goroutine may use it.
type Allowance struct {
	mu          sync.Mutex
	limit, used time.Duration
	running     bool
	holds       int
	// counted is up to when used is exact.
	counted time.Time
}

// Set gives the allowance its size, and what is already used of that.
func (a *Allowance) Set(limit, used time.Duration) {
	a.update(func() { a.limit, a.used = limit, used })
}

// Left is what has not been used.
func (a *Allowance) Left() (left time.Duration) {
	a.update(func() { left = max(0, a.limit-a.used) })
	return left
}

// Hold stops the count until release is first called.
func (a *Allowance) Hold() (release func()) {
	a.update(func() { a.holds++ })
	return sync.OnceFunc(func() { a.update(func() { a.holds-- }) })
}

// Refund takes back time that should not have counted.
func (a *Allowance) Refund(d time.Duration) {
	a.update(func() { a.used = max(0, a.used-d) })
}

// update brings the count up to now, and then makes a change.
func (a *Allowance) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if a.running && a.holds == 0 {
		a.used += min(now.Sub(a.counted), 2*step) // Run looks at every step, so a longer gap is a suspension
	}
	a.counted = now
	change()
}

// Run calls spent if the time runs out before pause is called. It gives save the time used, whenever
// that has changed by a hundredth of the limit, and at the end.
func (a *Allowance) Run(save func(used time.Duration), spent func()) (pause func()) {
	var limit, saved time.Duration
	a.update(func() { a.running, limit, saved = true, a.limit, a.used })
	pausing, paused := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(paused)
		for left := a.Left(); left > 0; left = a.Left() {
			if used := limit - left; (used - saved).Abs() >= limit/100 {
				saved = used
				save(used)
			}
			select {
			case <-time.After(min(max(left, step/100), step)):
			case <-pausing:
				return
			}
		}
		spent()
	}()
	return func() {
		close(pausing)
		<-paused
		a.update(func() { a.running = false })
		if used := limit - a.Left(); used != saved {
			save(used)
		}
	}
}
