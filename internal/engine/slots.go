package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/run"
	"troupe/internal/throttle"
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
	// repair is set for a run that was sent back, or lost its machine. Others may be waiting for its files, so it goes before new work.
	repair bool
	// provider's refusal keeps the ticket waiting, unless it is exempt.
	provider *throttle.Throttle
	exempt   bool
	// endTrial is set if it was granted to find out whether the refusal is over.
	endTrial func()
}

// getsThrough takes the provider's trial if it needs that, so a ticket for which it is true must be granted.
func (t *ticket) getsThrough() bool {
	if _, refused := t.provider.Refusal(); t.exempt || !refused {
		return true
	}
	t.endTrial = t.provider.TakeTrial()
	return t.endTrial != nil
}

// enter joins the queue. The limit is the newest setting, and applies to everyone.
func (s *slots) enter(t *ticket, limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	place := len(s.waiting)
	for t.repair && place > 0 && !s.waiting[place-1].repair {
		place--
	}
	s.limit, s.waiting = limit, slices.Insert(s.waiting, place, t)
	s.grant()
	t.exempt = false
}

// regrant follows a change in a refusal.
func (s *slots) regrant() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grant()
}

// reassign moves a ticket to another account, and keeps its place.
func (s *slots) reassign(t *ticket, provider *throttle.Throttle) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.provider = provider
	s.grant()
}

// leave gives up a ticket, granted or not.
func (s *slots) leave(t *ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.endTrial != nil {
		t.endTrial()
	}
	delete(s.held, t.number)
	s.waiting = slices.DeleteFunc(s.waiting, func(other *ticket) bool { return other == t })
	s.grant()
}

func (s *slots) grant() {
	if s.held == nil {
		s.held = map[int]bool{}
	}
	for len(s.held) < s.limit {
		i := slices.IndexFunc(s.waiting, (*ticket).getsThrough)
		if i < 0 {
			return
		}
		t := s.waiting[i]
		s.waiting = slices.Delete(s.waiting, i, i+1)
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

// requestSlot asks for a slot, unless the run has asked. It reports whether it has one here.
func (d *driver) requestSlot() bool {
	switch {
	case d.ticket != nil || d.offered != nil:
	case d.Kind == run.KindLead: // it would keep its own workers out; no other ticket has its number, 0
		d.ticket = &ticket{granted: make(chan struct{})}
		close(d.ticket.granted)
	default:
		d.seekSlot()
	}
	return d.ticket != nil && d.offered == nil && isClosed(d.ticket.granted)
}

func (d *driver) enterQueue() {
	// A new run that finds a free slot is exempt: its director is there, and may have cured the refusal.
	d.ticket = &ticket{
		granted: make(chan struct{}), repair: d.Phase == run.PhaseRequeued || d.progress.Turn > 0 || d.cutOffs > 0, exempt: d.Phase == "",
		provider: d.engine.providers.Of(d.Fingerprint, cmp.Or(d.current.Load(), &d.Model).Provider),
	}
	// With `workers: 0`, there are still runs that can be nowhere else.
	d.engine.slots.enter(d.ticket, cmp.Or(d.env.Config().Workers, config.Default().Workers))
}

func (d *driver) leaveQueue() {
	if d.ticket != nil {
		d.engine.slots.leave(d.ticket)
		d.ticket = nil
	}
}

func (d *driver) leaveSlot() {
	d.leaveQueue()
	d.setOffer(nil)
}

// awaitSlot returns once the run has a slot on some machine.
func (d *driver) awaitSlot() error {
	if d.ctx.Err() != nil {
		return context.Cause(d.ctx)
	}
	d.requestSlot()
	provider, wasRefused := d.throttle(), false
	for {
		changed := provider.RefusalChanged()
		if taken, err := d.takeSlot(); taken || err != nil {
			return cmp.Or(context.Cause(d.ctx), err, d.saveRefusal(throttle.Refusal{}))
		}
		var answered <-chan struct{}
		if d.offered != nil {
			answered = d.offered.Ready()
		}
		if d.ticket == nil { // other machines have their own keys
			select {
			case <-answered:
				continue
			case <-d.ctx.Done():
				return context.Cause(d.ctx)
			}
		}
		var offers <-chan api.Caller
		refusal, refused := provider.Refusal()
		if err := d.saveRefusal(refusal); err != nil {
			return err
		}
		if refused {
			offers = d.keys.offers
			d.endRepair() // the others of its files would wait for a repair that cannot begin
		}
		d.engine.slots.regrant() // a trial may be on offer, or a refusal have come and gone unseen
		if refused != wasRefused {
			if wasRefused = refused; refused {
				d.transcript.Note("waits in the queue: " + refusal.Cause)
			}
			d.engine.Changed.Fire()
		}
		select {
		case <-d.ticket.granted:
		case <-answered:
		case <-changed:
		case <-provider.PingDue():
			if provider.PingAccount(d.ctx, d.account("", d.Worker, d.spender()).Pinger(d.model())) {
				d.engine.Changed.Fire()
			}
		case from := <-offers:
			if err := d.takeKeys(from); err != nil {
				return err
			}
		case <-d.ctx.Done():
			return context.Cause(d.ctx)
		}
	}
}
