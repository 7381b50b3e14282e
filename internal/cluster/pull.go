package cluster

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// puller takes the jobs of one queue for a node.
type puller struct {
	queueInfo
	node     *node
	daemon   *daemon
	ctx      context.Context
	cancel   context.CancelFunc
	consumer jetstream.Consumer

	// These are under the node's mu.
	problem string
	// first is set while a queue of this node's own may have a job, and keeps the shared queues from pulling.
	first bool
}

// setQueues starts and stops a daemon's pullers. The caller holds mu.
func (n *node) setQueues(d *daemon, queues []queueInfo) {
	for name, p := range d.pullers {
		if !slices.Contains(queues, p.queueInfo) {
			p.cancel()
			delete(d.pullers, name)
			n.changed.Fire()
		}
	}
	for _, q := range queues {
		if d.pullers[q.Name] == nil {
			p := &puller{queueInfo: q, node: n, daemon: d, first: q.Own}
			p.ctx, p.cancel = context.WithCancel(n.serving)
			d.pullers[q.Name] = p
			go p.run()
		}
	}
}

func (p *puller) run() {
	n := p.node
	for p.ctx.Err() == nil {
		changed := n.changed.Next()
		if !p.mayPull() {
			wait(p.ctx, changed)
			continue
		}
		if !p.fit() {
			p.yield()
			wait(p.ctx, time.After(p.daemon.lease/2))
		} else if p.mayPull() && p.pull() != nil {
			p.yield()
			wait(p.ctx, time.After(retryDelay))
		}
	}
}

func (p *puller) mayPull() bool {
	n := p.node
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, d := range n.daemons {
		for _, other := range d.pullers {
			if other.first && !p.Own && other.Check == p.Check {
				return false
			}
		}
	}
	return n.freeSlot(p.Check) != 0
}

func (p *puller) yield() {
	p.node.mu.Lock()
	defer p.node.mu.Unlock()
	p.first = false
	p.node.changed.Fire()
}

func (p *puller) fit() bool {
	n, problem := p.node, ""
	if n.Fit != nil {
		if err := n.Fit(p.ctx, p.Detail); err != nil {
			problem = err.Error()
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if problem != p.problem && p.ctx.Err() == nil {
		p.problem = problem
		n.announce()
	}
	return problem == ""
}

// pull asks for one job. A request is never cancelled, since a job on its way to it would wait out a lease.
func (p *puller) pull() (err error) {
	c := p.node.conn
	reconnected := c.reconnected.Next()
	if c.offline.Load() {
		return ErrClosed
	}
	if p.consumer == nil {
		if p.consumer, err = c.js.Consumer(p.ctx, c.name, p.Name); err != nil {
			return err
		}
	}
	p.node.mu.Lock()
	first := p.first
	p.node.mu.Unlock()
	var batch jetstream.MessageBatch
	if first {
		batch, err = p.consumer.FetchNoWait(1)
	} else {
		batch, err = p.consumer.Fetch(1, jetstream.FetchMaxWait(min(p.daemon.lease/2, requestTimeout)))
	}
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		if m := <-batch.Messages(); m == nil {
			p.yield()
		} else if !p.take(m) {
			_ = m.Nak()
		}
		done <- batch.Error()
	}()
	select {
	case err = <-done:
	case <-reconnected: // a broker that has restarted knows nothing of the request
	case <-p.ctx.Done():
	}
	return err
}

// take claims a job if a slot is still free, and holds that until the daemon lets go or falls silent.
func (p *puller) take(m jetstream.Msg) bool {
	n, d := p.node, p.daemon
	meta, err := m.Metadata()
	n.mu.Lock()
	defer n.mu.Unlock()
	p.first = p.Own
	slot := n.freeSlot(p.Check)
	if err != nil || slot == 0 || p.ctx.Err() != nil {
		return false
	}
	n.taken[slot] = true
	n.announce()
	job := m.Subject()[strings.LastIndex(m.Subject(), ".")+1:]
	hold := n.open(&Link{peer: d.address, silent: silentFor(d.lease)},
		&message{Kind: kindClaim, Claim: &claim{n.Name, p.Name, job, slot, meta.NumDelivered}})
	context.AfterFunc(hold.ctx, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.taken[slot] = false
		n.announce()
	})
	go func() {
		for wait(hold.ctx, time.After(d.lease/beatsPerLease)) {
			_ = m.InProgress()
		}
		if errors.Is(hold.Err(), io.EOF) {
			_ = m.Ack()
		} else {
			_ = m.NakWithDelay(retryDelay) // the daemon tells the next to claim it whether it still waits
		}
	}()
	return true
}
