package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"troupe/internal/awake"
	"troupe/internal/notify"
)

const (
	// beatsPerLease is how often in a lease a Home calls its nodes. It counts silence in those beats, which a sleep does not add to.
	beatsPerLease = 6
	settleTime    = 500 * time.Millisecond
)

// Platform is this machine's GOOS/GOARCH.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// Status is a node, as last heard.
type Status struct {
	Name     string    `json:"name"`
	Version  string    `json:"version"`
	Platform string    `json:"platform"` // GOOS/GOARCH
	Slots    int       `json:"slots"`
	Busy     int       `json:"busy"`
	Checking bool      `json:"checking"`
	Present  bool      `json:"present"`           // heard within a lease
	Problem  string    `json:"problem,omitempty"` // why it gets no jobs, or not all: another version, or what its Fit said
	Seen     time.Time `json:"seen,omitzero"`
	// Unfit has what its Fit said, by each Detail that it refuses. It is nil for another version.
	Unfit map[string]string `json:"unfit"`
}

// ProblemWith is why the node takes no job with these needs, if there is a reason.
func (s Status) ProblemWith(needs Needs) string {
	if s.Unfit == nil {
		return s.Problem
	}
	return s.Unfit[needs.Detail]
}

// member is a node that a Home has heard.
type member struct {
	Status
	address string
	heard   int // the beat at which it last was
	usable  int // the same, with the Home's version
}

// Home is a daemon's end of the cluster.
type Home struct {
	*endpoint
	id, version string
	lease       time.Duration
	settled     chan struct{}
	changed     notify.Signal
	beaten      notify.Signal
	work        notify.Signal // for publish

	mu        sync.Mutex
	beat      int
	connected int // the beat of the last reconnection
	members   map[string]*member
	queues    map[string]*queue
	jobs      map[string]*Job // waiting or held
	unsent    []*Job          // whose messages are to be published or deleted, in order
	offers    int
}

// NewHome needs an id that lasts for the TROUPE_HOME. version is troupe's: a node with another gets no job and no link.
func NewHome(c *Conn, id, version string, lease time.Duration) (*Home, error) {
	if lease <= 0 {
		return nil, errors.New("a lease must be longer than 0")
	}
	h := &Home{
		endpoint: newEndpoint(c), id: id, version: version, lease: lease, settled: make(chan struct{}),
		members: map[string]*member{}, queues: map[string]*queue{}, jobs: map[string]*Job{},
	}
	err := h.prepare()
	if err == nil {
		err = h.listen(allHomes, h.handle)
	}
	if err != nil {
		h.cancel()
		return nil, cmp.Or(c.Err(), err)
	}
	h.onReconnect(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.connected = h.beat
		h.offerAgain()
		h.call("")
	})
	h.call("")
	time.AfterFunc(settleTime, func() { close(h.settled) })
	go h.publish()
	go func() {
		for awake.Sleep(h.ctx, lease/beatsPerLease) {
			h.tick()
		}
		h.leave()
	}()
	return h, nil
}

// Close loses the links, fails the waiting jobs and tells the nodes.
func (h *Home) Close() {
	h.loseLinks("", "the daemon has stopped")
	h.leave()
	h.stop()
}

func (h *Home) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range h.members {
		h.post(&message{to: m.address, Kind: kindBye})
		m.Present = false
	}
	for _, j := range h.jobs {
		j.finish(h.closedErr())
	}
	h.changed.Fire()
}

func (h *Home) closedErr() error {
	return errors.Join(ErrGone, ErrClosed, h.conn.Err())
}

// Nodes lists by name each node that this Home has heard.
func (h *Home) Nodes() (nodes []Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range h.members {
		nodes = append(nodes, m.Status)
	}
	slices.SortFunc(nodes, func(a, b Status) int { return cmp.Compare(a.Name, b.Name) })
	return nodes
}

// Changed fires when a node comes, goes, or changes its Problem. Take it before looking.
func (h *Home) Changed() <-chan struct{} { return h.changed.Next() }

// Unreachable is an error while the connection to the broker is down.
func (h *Home) Unreachable() error {
	if h.conn.offline.Load() {
		return errors.New("the NATS server does not answer; troupe reconnects once it does")
	}
	return nil
}

// Settled closes once the nodes that are there have had time to answer this Home's first call.
func (h *Home) Settled() <-chan struct{} { return h.settled }

// call asks a node, or all for "", for its status and keep-alives.
func (h *Home) call(address string) {
	h.post(&message{to: cmp.Or(address, allNodes), Kind: kindCall})
	h.keepAlive(address)
}

func (h *Home) tick() {
	for _, l := range h.linksTo("") {
		if l.beats.Add(1) > beatsPerLease {
			l.lose("the node was silent for a lease")
		}
	}
	if !h.conn.offline.Load() {
		h.call("")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.beat++
	for _, m := range h.members {
		if m.Present && h.beat-m.heard > beatsPerLease {
			m.Present = false
			h.changed.Fire()
		}
	}
	for _, j := range h.jobs {
		j.failIfGone()
	}
	if h.beat%beatsPerLease == 0 {
		h.offerAgain()
	}
	h.beaten.Fire()
}

// gone is an ErrGone if the node has had a lease in which to be heard. The caller holds mu.
func (h *Home) gone(node string) error {
	m := cmp.Or(h.members[node], &member{})
	switch {
	case h.beat-max(h.connected, m.usable) <= beatsPerLease:
		return nil
	case m.Present:
		return fmt.Errorf("%w: %s %s", ErrGone, node, m.Problem)
	}
	return fmt.Errorf("%w: %s has not been heard for %s", ErrGone, node, h.lease)
}

func (h *Home) handle(m *message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case m.Kind == kindHello:
		h.call(m.From)
	case m.Kind == kindStatus && m.Status != nil && CheckName(m.Status.Name) == nil:
		h.hear(m.From, *m.Status)
	case m.Kind == kindClaim && m.Claim != nil:
		h.grant(m)
	case m.Kind == kindBye && m.Status != nil:
		if node := h.members[m.Status.Name]; node != nil && node.address == m.From {
			node.Present, node.Busy, node.Checking = false, 0, false
			h.loseLinks(m.From, "the node has stopped")
			h.changed.Fire()
		}
	}
}

func (h *Home) hear(address string, s Status) {
	m := h.members[s.Name]
	if m == nil {
		m = &member{address: address}
		h.members[s.Name] = m
	}
	if s.Present, s.Seen, m.heard = true, time.Now(), h.beat; s.Version == h.version {
		m.usable = h.beat
	} else {
		s.Unfit, s.Problem = nil, fmt.Sprintf("runs troupe %s, and the daemon %s: install the same version on both", s.Version, h.version)
	}
	if m.address != address {
		h.loseLinks(m.address, "the node has restarted")
	}
	if !m.Present || m.Problem != s.Problem || !maps.Equal(m.Unfit, s.Unfit) || m.address != address {
		h.changed.Fire()
	}
	m.Status, m.address = s, address
	h.assign(m)
}

// Dial opens a link to a node, waiting for one that is absent until it is gone (ErrGone). The node ends the holder's earlier link,
// and waits for that one's Handle to return, before it calls Handle for this one. A holder's links are lost when its job's lease is.
func (h *Home) Dial(ctx context.Context, node, holder string) (*Link, error) {
	for ctx.Err() == nil {
		changed, beaten := h.changed.Next(), h.beaten.Next()
		l, err := h.dial(node, holder)
		if err != nil {
			return nil, err
		}
		if l == nil {
			select {
			case <-changed:
			case <-beaten:
			case <-ctx.Done():
			}
			continue
		}
		select {
		case <-l.accepted:
		case <-l.Done():
		case <-ctx.Done():
		}
		select {
		case <-l.accepted:
			return l, nil
		default:
			l.lose("it was not accepted")
		}
	}
	return nil, ctx.Err()
}

// dial returns no link and no error while the node is absent.
func (h *Home) dial(node, holder string) (*Link, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return nil, h.closedErr()
	}
	m := h.members[node]
	if m == nil || !m.Present || m.Version != h.version {
		return nil, h.gone(node)
	}
	return h.open(&Link{peer: m.address, holder: holder, lease: h.lease}, &message{Kind: kindOpen, Home: h.id, Holder: holder, Lease: h.lease}), nil
}
