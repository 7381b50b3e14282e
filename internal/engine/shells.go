package engine

import (
	"maps"
	"slices"

	"troupe/internal/api"
	"troupe/internal/run"
)

// Shells are callers whose return would set all of the shell's live runs going again: the newest for each project and provider account.
func (e *Engine) Shells() (callers []api.Caller) {
	e.mu.Lock()
	defer e.mu.Unlock()
	newest := map[string]*driver{}
	for _, d := range e.drivers {
		if !run.IsShell(d.caller.Director) {
			continue
		}
		_, fingerprint := d.credentials()
		key := d.caller.Director + "\x00" + fingerprint
		if other := newest[key]; other == nil || d.admitted.Created.After(other.admitted.Created) ||
			d.admitted.Created.Equal(other.admitted.Created) && d.admitted.ID > other.admitted.ID {
			newest[key] = d
		}
	}
	for _, key := range slices.Sorted(maps.Keys(newest)) {
		caller, _ := newest[key].credentials()
		callers = append(callers, caller)
	}
	return callers
}

// credentials are the caller that the run now works for, and its fingerprint. Any goroutine may ask.
func (d *driver) credentials() (api.Caller, string) {
	if keys := d.keys.current.Load(); keys != nil {
		return keys.caller, keys.fingerprint
	}
	return d.caller, d.admitted.Fingerprint
}
