// Package awake has timers that do not run while the machine sleeps or the process is stopped.
package awake

import (
	"context"
	"time"
)

// step is the most that one suspension can take off a timer, whatever the system's clocks make of it.
const step = time.Second

// AfterFunc calls f once d has passed awake, unless stop is called first.
func AfterFunc(d time.Duration, f func()) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		if Sleep(ctx, d) {
			f()
		}
	}()
	return stop
}

// Sleep waits until d has passed awake. It returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	for ; d > 0; d -= step {
		select {
		case <-time.After(min(d, step)):
		case <-ctx.Done():
			return false
		}
	}
	return ctx.Err() == nil
}
