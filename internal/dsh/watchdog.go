package dsh

import (
	"context"
	"io"
	"sync/atomic"
	"time"

	"troupe/internal/awake"
)

const (
	pingEvery = 2 * time.Second
	// hangLimit is far above any pause that a busy host makes. A mistake costs its runs only a resume.
	hangLimit = 20 * time.Second
)

// watchedPipe is the host's pipe. It tells a host that is silent from a daemon that is still busy with what the host last said.
type watchedPipe struct {
	io.ReadWriteCloser
	// reads goes up as a read begins and as it ends, so it is odd during one.
	reads atomic.Int64
}

func (p *watchedPipe) Read(b []byte) (int, error) {
	p.reads.Add(1)
	defer p.reads.Add(1)
	return p.ReadWriteCloser.Read(b)
}

// awaitSilence reports whether one read has waited for a whole limit before ctx ended.
func (p *watchedPipe) awaitSilence(ctx context.Context, limit time.Duration) bool {
	for seen := p.reads.Load(); awake.Sleep(ctx, limit); seen = p.reads.Load() {
		if seen%2 == 1 && seen == p.reads.Load() {
			return true
		}
	}
	return false
}

// endIfHung kills the host if it stops answering, so that its runs resume in another.
func (h *host) endIfHung() {
	for {
		select {
		case <-h.gone:
			return
		case <-time.After(pingEvery):
		}
		pinging, answered := context.WithCancel(context.Background())
		go func() {
			if h.pipe.awaitSilence(pinging, hangLimit) {
				h.hung.Store(true)
				h.stop(0)
			}
		}()
		_ = h.call(context.Background(), "ping", nil, nil) // a lost host ends the loop above
		answered()
	}
}
