package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// The kinds of message.
const (
	kindHello  = "hello"  // a node asks every daemon for a call
	kindCall   = "call"   // a daemon asks nodes for their status
	kindStatus = "status" // a node's answer
	kindQueues = "queues" // the queues that a node is to pull
	kindBye    = "bye"    // the sender has stopped
	kindOpen   = "open"   // a daemon opens a link
	kindClaim  = "claim"  // a node opens the link that holds a job
	kindData   = "data"   // a link's frame
	kindAlive  = "alive"  // a link's keep-alive; the first accepts it
	kindClose  = "close"  // a link has been closed
	kindLost   = "lost"   // a link is lost or unknown
)

// The addresses of broadcasts.
const (
	allHomes = "homes"
	allNodes = "nodes"
)

// message is sent as a line of JSON and then data, sealed together.
type message struct {
	to   string
	data []byte

	Kind  string `json:"kind"`
	From  string `json:"from"`
	Count uint64 `json:"count"` // of all that the sender has sent

	Link  string `json:"link,omitempty"`
	Frame uint64 `json:"frame,omitempty"` // this frame's number, or the last one's

	Home   string        `json:"home,omitempty"`
	Holder string        `json:"holder,omitempty"`
	Lease  time.Duration `json:"lease,omitempty"`
	Queues []queueInfo   `json:"queues,omitempty"`
	Status *Status       `json:"status,omitempty"`
	Claim  *claim        `json:"claim,omitempty"`
}

// endpoint sends and receives the messages of a Home or a node, and keeps its links.
//
// A message is sealed for its subject, an address is new with each endpoint, and a sender's counts only rise, so no message to
// an address can be replayed. A broadcast can be, to a later endpoint, and therefore only ever asks for an answer.
type endpoint struct {
	conn    *Conn
	address string
	ctx     context.Context
	cancel  context.CancelFunc
	outbox  chan *message // nil ends the sending
	frames  chan struct{} // one for each frame of data in outbox, so that those cannot fill it
	drained chan struct{}

	linksMu sync.Mutex
	links   map[string]*Link
}

func newEndpoint(c *Conn) *endpoint {
	e := &endpoint{
		conn: c, address: rand.Text(), links: map[string]*Link{},
		outbox: make(chan *message, 1<<15), frames: make(chan struct{}, 256), drained: make(chan struct{}),
	}
	e.ctx, e.cancel = context.WithCancel(c.ctx)
	return e
}

// listen starts the endpoint. handle gets all but the messages of open links, and must not block.
func (e *endpoint) listen(broadcast string, handle func(*message)) error {
	go e.send()
	for _, address := range []string{e.address, broadcast} {
		counts := map[string]uint64{}
		err := e.subscribe("to."+address, func(raw *nats.Msg) {
			plain, err := e.conn.aead.Open(nil, nil, raw.Data, []byte(raw.Subject))
			head, data, _ := bytes.Cut(plain, []byte("\n"))
			m := &message{data: data}
			if err != nil || json.Unmarshal(head, m) != nil || m.Count <= counts[m.From] {
				return
			}
			counts[m.From] = m.Count
			switch m.Kind {
			case kindData, kindAlive, kindClose, kindLost:
				e.deliver(m)
			default:
				handle(m)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *endpoint) subscribe(subject string, handle nats.MsgHandler) error {
	sub, err := e.conn.nc.Subscribe(e.conn.prefix+subject, handle)
	if err != nil {
		return err
	}
	context.AfterFunc(e.ctx, func() { _ = sub.Unsubscribe() })
	return sub.SetPendingLimits(-1, -1)
}

// post never waits. A message may be lost here as anywhere on its way: each is repeated, or its loss is noticed.
func (e *endpoint) post(m *message) {
	select {
	case e.outbox <- m:
	default:
		if m != nil && m.Kind == kindData {
			<-e.frames
		}
	}
}

func (e *endpoint) send() {
	defer close(e.drained)
	for count := uint64(1); ; count++ {
		var m *message
		select {
		case m = <-e.outbox:
		case <-e.ctx.Done():
		}
		if m == nil {
			return
		} else if m.Kind == kindData {
			<-e.frames
		}
		m.From, m.Count = e.address, count
		head, _ := json.Marshal(m)
		subject := e.conn.prefix + "to." + m.to
		_ = e.conn.nc.Publish(subject, e.conn.aead.Seal(nil, nil, append(append(head, '\n'), m.data...), []byte(subject)))
	}
}

// stop sends what has been posted, if the broker takes it soon, and ends the endpoint.
func (e *endpoint) stop() {
	e.post(nil)
	briefly(func() { <-e.drained })
	e.cancel()
}

// onReconnect calls f after each reconnection.
func (e *endpoint) onReconnect(f func()) {
	next := e.conn.reconnected.Next()
	go func() {
		for wait(e.ctx, next) {
			next = e.conn.reconnected.Next()
			f()
		}
	}()
}

// wait returns false if ctx ends before the event.
func wait[T any](ctx context.Context, event <-chan T) bool {
	select {
	case <-event:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
