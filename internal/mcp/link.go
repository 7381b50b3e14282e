package mcp

import (
	"context"
	"sync"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/delivery"
)

// link is a director's connection to the daemon, which is replaced when the director moves. It is an api.Conn.
type link struct {
	mu      sync.Mutex
	current *connection
}

type connection struct {
	client *client.Client
	cancel context.CancelFunc
	// users are the requests in progress, any of which would connect again if the client closed under it.
	users sync.WaitGroup
}

// Call makes a request on the newest connection.
func (l *link) Call(ctx context.Context, method string, params, result any) error {
	l.mu.Lock()
	c := l.current
	if c != nil {
		c.users.Add(1)
		defer c.users.Done()
	}
	l.mu.Unlock()
	if c == nil {
		return delivery.ErrGone
	}
	return c.client.Call(ctx, method, params, result)
}

// use sends further requests through daemon, and shows its boards. The old connection goes once the new one holds the lease.
func (l *link) use(ctx context.Context, daemon *client.Client, show func(api.Board)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	old := l.current
	l.current = &connection{client: daemon, cancel: cancel}
	replace := sync.OnceFunc(func() { go old.close() })
	l.current.users.Go(func() {
		defer replace()
		delivery.Follow(ctx, daemon, func(board api.Board) {
			replace()
			show(board)
		})
	})
}

// close starts the director's lease.
func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	go l.current.close()
	l.current = nil
}

func (c *connection) close() {
	if c == nil {
		return
	}
	c.cancel()
	c.users.Wait()
	c.client.Close()
}
