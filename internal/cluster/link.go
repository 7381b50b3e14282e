package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"troupe/internal/notify"
)

// Link is an ordered stream of bytes between a daemon and a node. After either end's Close, Read gives what was sent and then
// io.EOF. After a loss it gives what had come and then ErrLost.
type Link struct {
	endpoint *endpoint
	id, peer string
	holder   string // at the daemon, of a link that it dialled
	lease    time.Duration
	// silent says, at a node, that nothing has come since heard for too long. A daemon counts beats instead.
	silent   func(heard time.Time) bool
	ctx      context.Context
	cancel   context.CancelCauseFunc
	accepted chan struct{}
	accept   func()

	writeMu sync.Mutex
	sent    atomic.Uint64
	beats   atomic.Int32 // since it was last heard

	mu       sync.Mutex
	heard    time.Time
	received uint64
	unread   bytes.Buffer
	readable notify.Signal
}

// open adds l to the endpoint and posts first, which no keep-alive can overtake. An empty id is a new one.
func (e *endpoint) open(l *Link, first *message) *Link {
	if l.id == "" {
		l.id = rand.Text()
	}
	l.endpoint, l.heard, l.accepted = e, time.Now(), make(chan struct{})
	l.accept = sync.OnceFunc(func() { close(l.accepted) })
	l.ctx, l.cancel = context.WithCancelCause(e.ctx)
	first.to, first.Link = l.peer, l.id
	e.linksMu.Lock()
	defer e.linksMu.Unlock()
	e.links[l.id] = l
	e.post(first)
	return l
}

// linksTo lists the links to an address, or all for "".
func (e *endpoint) linksTo(peer string) []*Link {
	e.linksMu.Lock()
	defer e.linksMu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(e.links)), func(l *Link) bool { return peer != "" && l.peer != peer })
}

func (e *endpoint) keepAlive(peer string) {
	for _, l := range e.linksTo(peer) {
		l.tell(kindAlive)
	}
}

func (e *endpoint) loseLinks(peer, why string) {
	for _, l := range e.linksTo(peer) {
		l.lose(why)
	}
}

func (e *endpoint) deliver(m *message) {
	e.linksMu.Lock()
	l := e.links[m.Link]
	e.linksMu.Unlock()
	switch {
	case l != nil && l.peer == m.From:
		l.receive(m)
	case m.Kind == kindData || m.Kind == kindAlive:
		e.post(&message{to: m.From, Kind: kindLost, Link: m.Link})
	}
}

func (l *Link) receive(m *message) {
	if m.Kind == kindLost {
		l.lose("the other end has given it up")
		return
	}
	l.expire() // what a node reads on waking may be old
	l.accept()
	l.beats.Store(0)
	l.mu.Lock()
	l.heard = time.Now()
	if m.Kind == kindData && m.Frame == l.received+1 && l.ctx.Err() == nil {
		l.received++
		l.unread.Write(m.data)
		l.readable.Fire()
	}
	missed := m.Frame > l.received
	l.mu.Unlock()
	if missed {
		l.lose("a frame is missing")
	} else if m.Kind == kindClose {
		l.Close()
	}
}

// expire loses a node's link if it has been silent for a lease.
func (l *Link) expire() {
	l.mu.Lock()
	heard := l.heard
	l.mu.Unlock()
	if l.silent != nil && l.silent(heard) {
		l.lose("the daemon was silent for a lease")
	}
}

func (l *Link) tell(kind string) {
	l.endpoint.post(&message{to: l.peer, Kind: kind, Link: l.id, Frame: l.sent.Load()})
}

func (l *Link) lose(why string) { l.end(fmt.Errorf("%w: %s", ErrLost, why)) }

func (l *Link) end(cause error) {
	l.cancel(cause)
	l.writeMu.Lock() // a Write in progress returns now, and its frames are counted
	defer l.writeMu.Unlock()
	e := l.endpoint
	e.linksMu.Lock()
	defer e.linksMu.Unlock()
	if e.links[l.id] != l {
		return
	}
	delete(e.links, l.id)
	if errors.Is(l.Err(), io.EOF) {
		l.tell(kindClose)
	} else {
		l.tell(kindLost)
	}
}

// Close never waits.
func (l *Link) Close() error {
	l.end(io.EOF)
	return nil
}

// Done closes when the link is closed by either end, or lost.
func (l *Link) Done() <-chan struct{} { return l.ctx.Done() }

// Err is nil until Done closes, and then io.EOF or an ErrLost.
func (l *Link) Err() error {
	err := context.Cause(l.ctx)
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, ErrLost) {
		return err
	}
	return fmt.Errorf("%w: %s", ErrLost, err.Error())
}

func (l *Link) Read(p []byte) (int, error) {
	for {
		more, err := l.readable.Next(), l.Err()
		l.mu.Lock()
		n, _ := l.unread.Read(p)
		l.mu.Unlock()
		if n > 0 || len(p) == 0 {
			return n, nil
		} else if err != nil {
			return 0, err
		}
		wait(l.ctx, more)
	}
}

// Write is safe from many goroutines. It waits only for a broker that is far behind, never for the reader.
func (l *Link) Write(p []byte) (n int, err error) {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	for n < len(p) && l.ctx.Err() == nil {
		data := bytes.Clone(p[n:min(len(p), n+int(l.endpoint.conn.chunk.Load()))])
		select {
		case l.endpoint.frames <- struct{}{}:
			l.endpoint.post(&message{to: l.peer, Kind: kindData, Link: l.id, Frame: l.sent.Load() + 1, data: data})
			l.sent.Add(1) // only now may a keep-alive count it
			n += len(data)
		case <-l.ctx.Done():
		}
	}
	if n == len(p) {
		return n, nil
	} else if err = l.Err(); errors.Is(err, io.EOF) {
		err = io.ErrClosedPipe
	}
	return n, err
}
