package daemon

import (
	"time"
)

func (s *server) countClient(delta int64) {
	s.clients.Add(delta)
	select {
	case s.visited <- struct{}{}:
	default:
	}
}

// awaitIdle returns when the daemon is stopped, or has had no client and no live run for idleExit.
func (s *server) awaitIdle() {
	grace := 5 * time.Second // for the client that started the daemon to attach
	for {
		var idle <-chan time.Time
		changed := s.Engine.Changed.Next()
		if s.Engine.Driven() == 0 && s.clients.Load() == 0 {
			idle = time.After(max(grace, s.Settings().IdleExit))
		}
		select {
		case <-idle:
			if !s.Notifying() {
				return
			}
			grace = 100 * time.Millisecond
		case <-s.ctx.Done():
			return
		case <-changed:
		case <-s.visited:
			grace = 0
		}
	}
}
