package notify

import (
	"context"
	"time"
)

// Rest is for a waiter that has woken, and would now read this many runs again. Each of them causes changes, so without
// a rest the work would grow with their square. Among few there is none.
func Rest(ctx context.Context, runs int) {
	const few, each = 50, 500 * time.Microsecond
	if runs > few {
		select {
		case <-time.After(time.Duration(runs) * each):
		case <-ctx.Done():
		}
	}
}
