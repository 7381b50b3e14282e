package delivery

import (
	"context"
	"time"

	"troupe/internal/api"
	"troupe/internal/tools"
)

// rewatchDelay keeps a daemon that cannot start from being tried without pause.
const rewatchDelay = 2 * time.Second

// Follow shows every new board until ctx ends. Over the socket it is the persistent connection
// that holds the director's lease, and that brings the daemon and the director's runs back.
func Follow(ctx context.Context, conn api.Conn, show func(api.Board)) {
	seen := ""
	for ctx.Err() == nil {
		board, err := api.WatchBoard.Call(ctx, conn, seen)
		if err == nil {
			seen = board.Version
			show(board)
			continue
		}
		select {
		case <-time.After(rewatchDelay): // the next tool call reports the cause
		case <-ctx.Done():
		}
	}
}

// Awaited is the next message, or else how many runs are still going.
type Awaited struct {
	tools.Message
	Live int `json:"live"`
}

// Next is Take for a host that cannot be woken. It waits up to limit while any run can get on.
func (s *Session) Next(ctx context.Context, limit time.Duration) (Awaited, error) {
	until := time.Now().Add(limit)
	for seen := ""; ; {
		board, err := api.WatchBoard.Call(ctx, s.conn, seen)
		if err != nil {
			return Awaited{}, err
		}
		message, err := s.Take(ctx)
		if err != nil || message.Text != "" || board.Live == 0 || time.Now().After(until) {
			return Awaited{Message: message, Live: board.Live}, err
		}
		seen = board.Version
	}
}
