package socket

import (
	"encoding/json"
	"os"
	"slices"
	"time"

	"troupe/internal/home"
)

// WatchdogCommand is the first argument with which the troupe executable is a daemon's watchdog. Its standard input has
// a line whenever the callers change whose runs should outlive a crash, and ends when the daemon does.
const WatchdogCommand = "_watchdog"

// What the watchdog goes by, in Dir.
const (
	// StoppedFile is there from `troupe daemon stop` until the next daemon starts.
	StoppedFile = "stopped"
	crashesFile = "crashes"
	maxCrashes  = 100
)

// Crashes are the times after since at which a daemon died with the shell's runs live, oldest first.
func Crashes(troupeHome home.Dir, since time.Time) (times []time.Time) {
	text, _ := os.ReadFile(troupeHome.Join(Dir, crashesFile))
	_ = json.Unmarshal(text, &times) // a missing or damaged record is none
	return slices.DeleteFunc(times, func(t time.Time) bool { return !t.After(since) })
}

// RecordCrash adds to those. It needs StartLock.
func RecordCrash(troupeHome home.Dir, at time.Time) error {
	times := append(Crashes(troupeHome, time.Time{}), at)
	text, err := json.Marshal(times[max(0, len(times)-maxCrashes):])
	if err != nil {
		return err
	}
	return os.WriteFile(troupeHome.Join(Dir, crashesFile), text, 0o600)
}
