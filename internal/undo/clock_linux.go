package undo

import (
	"time"

	"golang.org/x/sys/unix"
)

// fileClock is the earliest time that a file changed from now on can have. Linux stamps files with a clock that lags.
func fileClock() time.Time {
	var now unix.Timespec
	if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil {
		return time.Now().Add(-10 * time.Millisecond)
	}
	return time.Unix(now.Unix())
}
