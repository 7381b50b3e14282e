package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"troupe/internal/notify"
)

// expiryCheck is how often a node looks at its clocks.
const expiryCheck = 200 * time.Millisecond

// NodeOptions describe a node.
type NodeOptions struct {
	Name, Version string
	Slots         int
	// Fit says why this node cannot do the jobs of a queue with this Detail. It may take seconds. A yes is asked again before each pull,
	// so it must be quick when repeated; a no is asked again every so often.
	Fit func(ctx context.Context, detail string) error
	// Handle serves a link, and returns once its commands have stopped. ctx ends when the link does.
	Handle func(ctx context.Context, home, holder string, link *Link)
}

type node struct {
	*endpoint
	NodeOptions
	serving  context.Context // ends before the endpoint does, which has last words to send
	handlers sync.WaitGroup
	changed  notify.Signal // who may pull

	mu       sync.Mutex
	daemons  map[string]*daemon // by address
	callers  map[string]bool    // the addresses that have had a status
	sessions map[sessionKey]*session
	taken    []bool // by slot, from 1; the last is for checks
}

// daemon is a Home that a node has heard.
type daemon struct {
	id, address string
	lease       time.Duration
	heard       time.Time
	pullers     map[string]*puller
}

type sessionKey struct{ home, holder string }

// session is a holder's latest link.
type session struct {
	link    *Link
	handled chan struct{}
}

// Serve is a node until ctx ends, when it returns nil, or until the connection is given up or the name is found to be taken
// (ErrNameTaken). It returns once every Handle has, and tells the daemons that it is gone.
func Serve(ctx context.Context, c *Conn, o NodeOptions) error {
	if err := CheckName(o.Name); err != nil {
		return err
	} else if o.Slots < 0 {
		return errors.New("a node's slots cannot be fewer than 0")
	}
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer context.AfterFunc(c.ctx, func() { fail(c.Err()) })()
	n := &node{
		endpoint: newEndpoint(c), NodeOptions: o, serving: serving,
		daemons: map[string]*daemon{}, callers: map[string]bool{}, sessions: map[sessionKey]*session{}, taken: make([]bool, o.Slots+2),
	}
	defer n.cancel()
	err := n.takeName(fail)
	if err == nil {
		err = n.listen(allNodes, n.handle)
	}
	if err != nil {
		return cmp.Or(c.Err(), err)
	}
	hello := func() { n.post(&message{to: allHomes, Kind: kindHello}) }
	n.onReconnect(hello)
	hello()
	for wait(serving, time.After(expiryCheck)) {
		n.expire()
	}

	n.mu.Lock()
	for address := range n.callers {
		n.post(&message{to: address, Kind: kindBye, Status: &Status{Name: n.Name}})
	}
	n.loseLinks("", "the node is stopping")
	n.mu.Unlock()
	n.handlers.Wait()
	n.stop()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(serving)
}

// silentFor counts by the wall clock too, since the monotonic one stands still while the machine sleeps.
func silentFor(lease time.Duration) func(heard time.Time) bool {
	return func(heard time.Time) bool { return max(time.Since(heard), time.Since(heard.Round(0))) > lease }
}

func (n *node) expire() {
	for _, l := range n.linksTo("") {
		l.expire()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, d := range n.daemons {
		if silentFor(d.lease)(d.heard) {
			n.forget(d)
		}
	}
}

func (n *node) forget(d *daemon) {
	n.setQueues(d, nil)
	delete(n.daemons, d.address)
}

func (n *node) handle(m *message) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.serving.Err() != nil {
		return
	}
	switch m.Kind {
	case kindCall:
		n.report(m.From)
		n.keepAlive(m.From)
	case kindQueues:
		n.setQueues(n.hear(m), m.Queues)
	case kindOpen:
		n.hear(m)
		n.accept(m)
	case kindBye:
		if d := n.daemons[m.From]; d != nil {
			n.forget(d)
		}
		delete(n.callers, m.From)
		n.loseLinks(m.From, "the daemon has stopped")
	}
}

func (n *node) hear(m *message) *daemon {
	d := n.daemons[m.From]
	if d == nil {
		for _, old := range n.daemons {
			if old.id == m.Home {
				n.forget(old)
				n.loseLinks(old.address, "the daemon has restarted")
			}
		}
		d = &daemon{id: m.Home, address: m.From, lease: m.Lease, pullers: map[string]*puller{}}
		n.daemons[m.From] = d
	}
	d.heard = time.Now()
	return d
}

// report sends the status to a daemon, with the problem of one of its own queues.
func (n *node) report(address string) {
	s := Status{Name: n.Name, Version: n.Version, Platform: Platform, Slots: n.Slots, Checking: n.taken[n.Slots+1]}
	for _, taken := range n.taken[:n.Slots+1] {
		if taken {
			s.Busy++
		}
	}
	if d := n.daemons[address]; d != nil {
		s.Unfit = map[string]string{}
		for _, p := range d.pullers {
			if s.Problem = max(s.Problem, p.problem); p.problem != "" {
				s.Unfit[p.Detail] = p.problem
			}
		}
	}
	n.callers[address] = true
	n.post(&message{to: address, Kind: kindStatus, Status: &s})
}

// announce follows a change of status.
func (n *node) announce() {
	n.changed.Fire()
	for address := range n.daemons {
		if n.serving.Err() == nil {
			n.report(address)
		}
	}
}

func (n *node) accept(m *message) {
	key := sessionKey{m.Home, m.Holder}
	earlier := n.sessions[key]
	if earlier != nil {
		earlier.link.lose("its holder has opened another")
	}
	l := n.open(&Link{id: m.Link, peer: m.From, lease: m.Lease, silent: silentFor(m.Lease)}, &message{Kind: kindAlive})
	s := &session{l, make(chan struct{})}
	n.sessions[key] = s
	n.handlers.Go(func() {
		if earlier != nil {
			<-earlier.handled
		}
		if !errors.Is(l.Err(), ErrLost) {
			n.Handle(l.ctx, key.home, key.holder, l)
		}
		l.Close()
		close(s.handled)
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.sessions[key] == s {
			delete(n.sessions, key)
		}
	})
}

// freeSlot is the lowest that a job could have, or 0.
func (n *node) freeSlot(check bool) int {
	first, last := 1, n.Slots
	if check {
		first, last = n.Slots+1, n.Slots+1
	}
	if i := slices.Index(n.taken[first:last+1], false); i >= 0 {
		return first + i
	}
	return 0
}
