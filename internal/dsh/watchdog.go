package dsh

import (
	"context"
	"time"

	"troupe/internal/awake"
)

const (
	pingEvery = 2 * time.Second
	// hangLimit is far above any pause that a busy host makes. A mistake costs its runs only a resume.
	hangLimit = 20 * time.Second
)

// endIfHung kills the host if it stops answering, so that its runs resume in another.
func (h *host) endIfHung() {
	for {
		select {
		case <-h.gone:
			return
		case <-time.After(pingEvery):
		}
		answered := awake.AfterFunc(hangLimit, func() {
			h.hung.Store(true)
			h.stop(0)
		})
		_ = h.call(context.Background(), "ping", nil, nil) // a lost host ends the loop above
		answered()
	}
}
