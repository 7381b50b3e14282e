package daemon

import (
	"time"

	"troupe/internal/config"
)

func (s *server) countClient(delta int64) {
	s.clients.Add(delta)
	select {
	case s.visited <- struct{}{}:
	default:
	}
}

// awaitIdle returns when the daemon is stopped, or has had no client, live run or Lead for idleExit.
func (s *server) awaitIdle() {
	grace := 5 * time.Second // for the client that started the daemon to attach
	for {
		var idle <-chan time.Time
		runs, changed := s.crew.Busy()
		leads, leadsChanged := s.leads.Busy()
		if runs+leads == 0 && s.clients.Load() == 0 {
			idle = time.After(max(grace, s.idleExit()))
		}
		select {
		case <-idle:
			return
		case <-s.ctx.Done():
			return
		case <-changed:
		case <-leadsChanged:
		case <-s.visited:
			grace = 0
		}
	}
}

func (s *server) idleExit() time.Duration {
	cfg, err := config.Load(string(s.home), "")
	if err != nil {
		return time.Minute // clients report the error
	}
	return cfg.IdleExit
}
