// Package panics keeps a bug that one run or request meets from ending the daemon, and every other run with it.
package panics

import (
	"log/slog"
	"runtime/debug"

	"troupe/internal/run"
)

// Catch calls f, and turns a panic in it into an error.
func Catch(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("panic", "cause", cause, "stack", string(debug.Stack()))
			err = run.Errorf(run.Internal, "troupe has a bug (%v); please report it, with daemon.log from TROUPE_HOME", cause)
		}
	}()
	return f()
}
