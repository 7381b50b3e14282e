package undo

import "time"

// fileClock is the earliest time that a file changed from now on can have.
func fileClock() time.Time { return time.Now().Add(-time.Millisecond) }
