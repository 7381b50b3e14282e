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

// ear is the host's pipe. It tells a host that is silent from a daemon that is still busy with what the host last said.
type ear struct {
	io.ReadWriteCloser
	// turns goes up as a read begins and as it ends, so it is odd during one.
	turns atomic.Int64
}

func (e *ear) Read(p []byte) (int, error) {
	e.turns.Add(1)
	defer e.turns.Add(1)
	return e.ReadWriteCloser.Read(p)
}

// awaitSilence reports whether one read has waited for a whole limit before ctx ended.
func (e *ear) awaitSilence(ctx context.Context, limit time.Duration) bool {
	for turn := e.turns.Load(); awake.Sleep(ctx, limit); turn = e.turns.Load() {
		if turn%2 == 1 && turn == e.turns.Load() {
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
			if h.ear.awaitSilence(pinging, hangLimit) {
				h.hung.Store(true)
				h.stop(0)
			}
		}()
		_ = h.call(context.Background(), "ping", nil, nil) // a lost host ends the loop above
		answered()
	}
}
