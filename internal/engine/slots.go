package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"troupe/internal/run"
)

// slots lets a limited number of runs work at once, in the order in which they came.
type slots struct {
	mu      sync.Mutex
	limit   int
	held    map[int]bool
	waiting []*ticket
	// reserved are numbers that no ticket gets, and that do not count against the limit.
	reserved map[string]int
}

// ticket is a place in the queue. Once granted is closed, no other ticket has its number.
type ticket struct {
	granted chan struct{}
	number  int
}

// enter joins the queue. The limit is the newest setting, and applies to everyone.
func (s *slots) enter(limit int) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &ticket{granted: make(chan struct{})}
	s.limit, s.waiting = limit, append(s.waiting, t)
	s.grant()
	return t
}

// leave gives up a ticket, granted or not.
func (s *slots) leave(t *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.held, t.number)
	s.waiting = slices.DeleteFunc(s.waiting, func(other *ticket) bool { return other == t })
	s.grant()
}

func (s *slots) grant() {
	if s.held == nil {
		s.held = map[int]bool{}
	}
	for len(s.waiting) > 0 && len(s.held) < s.limit {
		t := s.waiting[0]
		s.waiting = s.waiting[1:]
		t.number = s.lowestFree()
		s.held[t.number] = true
		close(t.granted)
	}
}

func (s *slots) lowestFree() int {
	reserved := slices.Collect(maps.Values(s.reserved))
	number := 1
	for s.held[number] || slices.Contains(reserved, number) {
		number++
	}
	return number
}

// reserve gives a merge queue a number for good, so that its setup and its checks agree on it.
func (s *slots) reserve(queue string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reserved == nil {
		s.reserved = map[string]int{}
	}
	if s.reserved[queue] == 0 {
		s.reserved[queue] = s.lowestFree()
	}
	return s.reserved[queue]
}

// requestSlot joins the queue, unless the run has or needs no ticket. The channel closes when it may work.
func (d *driver) requestSlot() <-chan struct{} {
	switch {
	case d.ticket != nil:
	case d.Kind == run.KindLead: // it would keep its own workers out; no other ticket has its number, 0
		d.ticket = &ticket{granted: make(chan struct{})}
		close(d.ticket.granted)
	default:
		d.ticket = d.engine.slots.enter(d.env.Config().Workers)
	}
	return d.ticket.granted
}

// awaitSlot is PhaseQueued and PhaseRequeued.
func (d *driver) awaitSlot() error {
	if d.ctx.Err() == nil {
		select {
		case <-d.requestSlot():
		case <-d.ctx.Done():
		}
	}
	return context.Cause(d.ctx)
}

func (d *driver) leaveSlot() {
	if d.ticket != nil {
		d.engine.slots.leave(d.ticket)
		d.ticket = nil
	}
}
