package engine

import "sync"

// endings tells a blocked run when a worker that it waits for has ended, and wakes no other. Its zero value is ready.
type endings struct {
	mu sync.Mutex
	// watchers are by session, which all of a worker's runs share.
	watchers map[string]map[chan struct{}]bool
}

// watch returns a channel that has a value after a run on any of the sessions has ended, or had its question withdrawn.
func (e *endings) watch(sessions []string) (_ <-chan struct{}, stop func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watchers == nil {
		e.watchers = map[string]map[chan struct{}]bool{}
	}
	ended := make(chan struct{}, 1)
	for _, session := range sessions {
		if e.watchers[session] == nil {
			e.watchers[session] = map[chan struct{}]bool{}
		}
		e.watchers[session][ended] = true
	}
	return ended, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, session := range sessions {
			if delete(e.watchers[session], ended); len(e.watchers[session]) == 0 {
				delete(e.watchers, session)
			}
		}
	}
}

func (e *endings) fire(session string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for ended := range e.watchers[session] {
		select {
		case ended <- struct{}{}:
		default:
		}
	}
}
