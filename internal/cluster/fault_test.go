package cluster

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"troupe/e2e/rig/broker"
)

// reconnect breaks something, mends it, and waits until each of conns is back.
func reconnect(t *testing.T, fault func(), conns ...*Conn) {
	t.Helper()
	var back []<-chan struct{}
	for _, c := range conns {
		back = append(back, c.reconnected.Next())
	}
	fault()
	for i, c := range conns {
		next(t, back[i])
		if err := c.nc.Flush(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestACutEndsTheLeaseAtBothEndsAndTheNodeComesBack(t *testing.T) {
	t.Parallel()
	b := broker.Start(t, broker.Options{})
	proxy := b.Proxy(t)
	n := startNode(t, login(proxy.URL, broker.Alice), NodeOptions{Name: "a", Slots: 1})
	h := startHome(t, login(b.URL, broker.Alice), short)
	await(t, h, "a", present)
	taken(t, h.Offer(Needs{}, "w", false), "a", 1)
	near, far := dial(t, h, "a", "w"), next(t, n.links)
	pinned := h.Offer(Needs{Names: []string{"a"}}, "v", true)
	proxy.Cut()
	lost(t, near)
	lost(t, far)
	await(t, h, "a", absent)
	next(t, pinned.Ready())
	if _, _, err := pinned.Result(); !errors.Is(err, ErrGone) {
		t.Errorf("the pinned job has %v", err)
	}
	if _, err := h.Dial(t.Context(), "a", "w"); !errors.Is(err, ErrGone) {
		t.Errorf("Dial gives %v", err)
	}
	proxy.Heal()
	await(t, h, "a", present)
	works(t, h, "a")
}

func TestARedeliveryToAnotherNodeEndsTheLease(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, long)
	startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	j := taken(t, h.Offer(Needs{}, "w", false), "a", 1)
	link, other := dial(t, h, "a", "w"), dial(t, h, "a", "v")
	b := startNode(t, l, NodeOptions{Name: "b", Slots: 1})
	// The broker alone has a short lease, so no silence can be what ends this one.
	stream := must(h.stream())
	config := must(stream.Consumer(t.Context(), j.queue.name)).CachedInfo().Config
	config.AckWait = short / 10
	must(stream.UpdateConsumer(t.Context(), config))
	lost(t, link)
	echo(t, other, "still here")
	b.stop()
	works(t, h, "a")
}

func TestAJobAndAnIdleLinkOutliveTheirLease(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, short)
	startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	taken(t, h.Offer(Needs{}, "w", false), "a", 1)
	link := dial(t, h, "a", "w")
	startNode(t, l, NodeOptions{Name: "b", Slots: 1})
	for range beatsPerLease + 3 {
		next(t, h.beaten.Next())
	}
	echo(t, link, "still here")
}

func TestADropLosesOnlyTheLinkThatMissedAFrame(t *testing.T) {
	t.Parallel()
	b := broker.Start(t, broker.Options{})
	proxy := b.Proxy(t)
	h := startHome(t, login(b.URL, broker.Alice), long)
	n := startNode(t, login(proxy.URL, broker.Alice), NodeOptions{Name: "a", Slots: 1})
	j := taken(t, h.Offer(Needs{}, "w", false), "a", 1)
	idle, _ := dial(t, h, "a", "idle"), next(t, n.links)
	busy, far := dial(t, h, "a", "busy"), next(t, n.links)
	startNode(t, login(b.URL, broker.Alice), NodeOptions{Name: "witness"})
	witness := dial(t, h, "witness", "w")
	reconnect(t, func() {
		proxy.Drop()
		_, _ = io.WriteString(busy, "missed")
		j.Release()
		echo(t, witness, "the broker has had both")
		proxy.Heal()
	}, n.conn)
	lost(t, busy)
	lost(t, far)
	echo(t, idle, "still here")
	works(t, h, "a")
}

func TestJobsWaitOutABrokersRestart(t *testing.T) {
	t.Parallel()
	for name, wipe := range map[string]bool{"with its store": false, "without": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := broker.Start(t, broker.Options{})
			l := login(b.URL, broker.Alice)
			h, n := startHome(t, l, 10*short), startNode(t, l, NodeOptions{Name: "a", Slots: 1})
			held := taken(t, h.Offer(Needs{}, "w", false), "a", 1)
			near, far := dial(t, h, "a", "w"), next(t, n.links)
			carry(t, near, far, 2*inlineSize)
			jobs := []*Job{h.Offer(Needs{}, "x", false), h.Offer(Needs{}, "y", false)}
			taken(t, h.Offer(Needs{Check: true}, "c", false), "a", 2)
			reconnect(t, func() {
				if b.Stop(); wipe {
					b.Wipe()
				}
				jobs = append(jobs, h.Offer(Needs{}, "z", false))
				b.Start()
			}, h.conn, n.conn)
			echo(t, near, "still here")
			carry(t, near, far, 2*inlineSize)
			for _, j := range jobs {
				held.Release()
				held = taken(t, j, "a", 1)
			}
		})
	}
}

func TestNothingHangsOnADeadBroker(t *testing.T) {
	t.Parallel()
	b := broker.Start(t, broker.Options{})
	proxy := b.Proxy(t)
	l := login(proxy.URL, broker.Alice)
	h, n := startHome(t, l, long), startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	j := taken(t, h.Offer(Needs{}, "w", false), "a", 1)
	link := dial(t, h, "a", "w")
	proxy.Cut()
	_, _ = link.Write(make([]byte, 24<<20)) // more than the sockets hold
	waiting := h.Offer(Needs{}, "v", false)
	done := make(chan bool)
	go func() {
		link.Close()
		j.Release()
		h.Close()
		h.conn.Close()
		n.stop()
		close(done)
	}()
	next(t, done)
	if _, _, err := waiting.Result(); !errors.Is(err, ErrGone) {
		t.Errorf("the waiting job has %v", err)
	}
}

func TestANodeThatRestartsHasItsNameAndItsPinnedJobs(t *testing.T) {
	t.Parallel()
	b := broker.Start(t, broker.Options{})
	proxy := b.Proxy(t)
	l := login(b.URL, broker.Alice)
	h, killed := startHome(t, l, long), startNode(t, login(proxy.URL, broker.Alice), NodeOptions{Name: "a", Slots: 1})
	link := dial(t, h, "a", "w")
	if err := next(t, startNode(t, l, NodeOptions{Name: "a", Slots: 1}).result); !errors.Is(err, ErrNameTaken) {
		t.Fatalf("the second node ended with %v", err)
	}
	echo(t, link, "still here")

	proxy.Drop()
	killed.stop()
	n := startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	lost(t, link)
	link = dial(t, h, "a", "w")
	n.stop()
	lost(t, link)
	await(t, h, "a", absent)
	j := h.Offer(Needs{Names: []string{"a"}}, "w", true)
	startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	taken(t, j, "a", 1)
}

func TestTheYoungerNamesakeStopsWhenAPartitionEnds(t *testing.T) {
	t.Parallel()
	b := broker.Start(t, broker.Options{})
	proxy := b.Proxy(t)
	l := login(b.URL, broker.Alice)
	h := startHome(t, l, 3*short)
	startNode(t, login(proxy.URL, broker.Alice), NodeOptions{Name: "a", Slots: 1})
	await(t, h, "a", present)
	proxy.Drop()
	younger := startNode(t, l, NodeOptions{Name: "a", Slots: 2})
	await(t, h, "a", func(s Status) bool { return s.Slots == 2 })
	proxy.Heal()
	if err := next(t, younger.result); !errors.Is(err, ErrNameTaken) {
		t.Fatalf("the younger ended with %v", err)
	}
	await(t, h, "a", func(s Status) bool { return s.Present && s.Slots == 1 })
}

func TestADaemonThatRestartsFindsItsSlotsFree(t *testing.T) {
	t.Parallel()
	b := broker.Start(t, broker.Options{})
	proxy := b.Proxy(t)
	l := login(b.URL, broker.Alice)
	killed, n := startHome(t, login(proxy.URL, broker.Alice), long), startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	taken(t, killed.Offer(Needs{}, "w", false), "a", 1)
	dial(t, killed, "a", "w")
	far := next(t, n.links)
	killed.Offer(Needs{}, "v", false)
	proxy.Drop()
	taken(t, startHome(t, l, long).Offer(Needs{}, "w", false), "a", 1)
	lost(t, far)
}

func TestTheEmbeddedServerStopsThoughAClientDoesNotRead(t *testing.T) {
	t.Parallel()
	s := must(Embed(t.TempDir()))
	conn := must(s.Login().Dial())
	must(conn.Read(make([]byte, 1)))
	s.Close()
	if _, err := conn.Write([]byte("PING\r\n")); err == nil {
		t.Error("the connection is still open")
	}
}

func TestAnAccountOutOfConsumersFailsOnlyTheJobThatNeedsOneMore(t *testing.T) {
	t.Parallel()
	b := broker.Start(t, broker.Options{Config: `accounts { ONE { jetstream: {max_consumers: 1}, users: [{user: alice, password: troupe-random-dummy-alice}] } }`})
	l := login(b.URL, broker.Alice)
	h := startHome(t, l, long)
	startNode(t, l, NodeOptions{Name: "a", Slots: 2})
	taken(t, h.Offer(Needs{}, "w", false), "a", 1)
	refused := h.Offer(Needs{Check: true}, "c", false)
	taken(t, h.Offer(Needs{}, "v", false), "a", 2)
	if _, _, err := refused.Result(); err == nil || !strings.Contains(err.Error(), "max_consumers") {
		t.Errorf("the job has %v", err)
	}
}

func TestAConnectionWhoseStreamCannotBeOpenedAgainCloses(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	first, refused := must(l.Dial()), make(chan struct{})
	var dials atomic.Int32
	l.Dial = func() (net.Conn, error) {
		switch dials.Add(1) {
		case 1:
			return first, nil
		case 3:
			close(refused)
		}
		return nil, io.ErrClosedPipe
	}
	c := connect(t, l)
	first.Close()
	<-refused
	if c.Close(); !errors.Is(c.Err(), ErrClosed) {
		t.Errorf("it ended with %v", c.Err())
	}
}
