package broker

import (
	"net"
	"strings"
	"sync"
	"testing"
)

// Proxy is a way to a Broker that a test can break.
type Proxy struct {
	URL     string
	Address string // HOST:PORT

	mu           sync.Mutex
	changed      *sync.Cond
	cut, dropped bool
	conns        map[net.Conn]bool
}

// Proxy listens on loopback until the test ends.
func (b *Broker) Proxy(t testing.TB) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Address: listener.Addr().String(), conns: map[net.Conn]bool{}}
	p.URL, p.changed = strings.Replace(b.URL, b.Address, p.Address, 1), sync.NewCond(&p.mu)
	t.Cleanup(func() {
		listener.Close()
		p.Drop()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(near, b.Address)
		}
	}()
	return p
}

// Cut lets nothing pass, and closes nothing. As with TCP, what was sent meanwhile arrives after Heal.
func (p *Proxy) Cut() { p.set(true, false) }

// Drop closes the connections, with what they had not delivered, and each new one until Heal.
func (p *Proxy) Drop() { p.set(false, true) }

// Heal ends a Cut or a Drop.
func (p *Proxy) Heal() { p.set(false, false) }

func (p *Proxy) set(cut, dropped bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cut, p.dropped = cut, dropped; dropped {
		for conn := range p.conns {
			conn.Close()
		}
		clear(p.conns)
	}
	p.changed.Broadcast()
}

func (p *Proxy) serve(near net.Conn, address string) {
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer far.Close()
	p.mu.Lock()
	if p.dropped {
		p.mu.Unlock()
		return
	}
	p.conns[near], p.conns[far] = true, true
	p.mu.Unlock()
	go p.pass(near, far)
	p.pass(far, near)
}

func (p *Proxy) pass(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		for p.cut {
			p.changed.Wait()
		}
		if err != nil {
			delete(p.conns, from)
		}
		p.mu.Unlock()
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}
