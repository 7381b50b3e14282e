// Package notify tells goroutines that something which they watch has changed.
package notify

import "sync"

// Signal wakes all who wait for it. Its zero value is ready.
type Signal struct {
	mu   sync.Mutex
	wake chan struct{}
}

// Next closes at the next Fire. Take it before looking at what it guards, or a change can slip by.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wake == nil {
		s.wake = make(chan struct{})
	}
	return s.wake
}

// Fire wakes the waiters.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wake != nil {
		close(s.wake)
		s.wake = nil
	}
}
