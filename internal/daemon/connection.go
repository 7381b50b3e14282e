package daemon

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"os"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/crew"
	"troupe/internal/leash"
	"troupe/internal/run"
)

var errWorker = run.Errorf(run.InvalidRequest,
	"workers cannot command troupe: do the work yourself, or ask the director with ask_director")

// maxInFlight bounds what a client that sends and never reads can pile up.
const maxInFlight = 1024

// connection is the daemon's side of one client.
type connection struct {
	server *server
	nonce  string
	// leashed is set for a process that a worker started, whatever it can write.
	leashed  bool
	requests sync.WaitGroup
	inFlight chan struct{}

	mu      sync.Mutex
	proven  bool
	client  *crew.Client
	cancels map[jsonrpc2.ID]context.CancelFunc
}

func (s *server) serve(socket *net.UnixConn) {
	pid, err := leash.PeerPID(socket)
	c := &connection{
		server: s, nonce: rand.Text(), leashed: err != nil || s.leashes.Holds(pid),
		cancels: map[jsonrpc2.ID]context.CancelFunc{}, inFlight: make(chan struct{}, maxInFlight),
	}
	conn := jsonrpc2.NewConn(context.Background(), newLineStream(socket, maxRequest, maxReply), c, quiet)
	select {
	case <-conn.DisconnectNotify():
	case <-time.After(helloLimit):
		if _, err := c.admitted(); err == nil {
			<-conn.DisconnectNotify()
		}
	}
	_ = conn.Close()

	c.mu.Lock()
	for _, cancel := range c.cancels {
		cancel()
	}
	c.cancels = nil
	c.mu.Unlock()
	c.requests.Wait()
	if c.client != nil {
		c.client.Detach()
		s.countClient(-1)
	}
}

// Handle runs on the connection's reader, and gives each request a goroutine.
func (c *connection) Handle(_ context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	params := json.RawMessage("null")
	if req.Params != nil {
		params = *req.Params
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancels == nil {
		return
	}
	if req.Notif {
		var target cancellation
		if req.Method == cancel && json.Unmarshal(params, &target) == nil && c.cancels[target.ID] != nil {
			c.cancels[target.ID]()
		}
		return
	}
	select {
	case c.inFlight <- struct{}{}:
	default:
		_ = conn.Close()
		return
	}
	ctx, finish := context.WithCancel(c.server.ctx)
	c.cancels[req.ID] = finish
	c.requests.Go(func() {
		defer func() { <-c.inFlight }()
		result, err := c.dispatch(ctx, req.Method, params)
		finish()
		c.mu.Lock()
		delete(c.cancels, req.ID)
		c.mu.Unlock()
		if err != nil && c.server.ctx.Err() != nil {
			err = crew.ErrStopping
		}
		// A reply that cannot be sent has nobody left to read it.
		if err != nil {
			_ = conn.ReplyWithError(context.Background(), req.ID, encodeError(c.server.store.Explain(err)))
		} else {
			_ = conn.Reply(context.Background(), req.ID, result)
		}
	})
}

func (c *connection) dispatch(ctx context.Context, method string, params json.RawMessage) (any, error) {
	if err := c.server.ctx.Err(); err != nil {
		return nil, err
	}
	if method == string(hello) {
		return greeting{Protocol: protocolVersion, Built: c.server.built, Nonce: c.nonce}, nil
	}
	client, err := c.admitted()
	if err != nil {
		return nil, err
	}
	switch method {
	case string(status):
		return c.server.status(), nil
	case string(stop):
		c.server.stop()
		return None{}, nil
	case string(attach):
		return None{}, c.attach(params)
	}
	route, known := c.server.routes[method]
	if !known || client == nil {
		return nil, run.Errorf(run.InvalidRequest, "%q is not a request that this connection can make", run.Cut(method, 50))
	}
	return route(ctx, client, params)
}

// admitted checks the client's proof that it is not a worker. The sandbox lets a worker reach the
// socket and read any token, but not write under TROUPE_HOME.
func (c *connection) admitted() (*crew.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.proven {
		c.proven = os.Remove(c.server.home.Join(socketDir, proofDir, c.nonce)) == nil && !c.leashed
	}
	if !c.proven {
		return nil, errWorker
	}
	return c.client, nil
}

func (c *connection) attach(params json.RawMessage) error {
	var a attachment
	if err := json.Unmarshal(params, &a); err != nil {
		return run.AsError(err, run.InvalidRequest)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		return run.Errorf(run.InvalidRequest, "this connection already has its director")
	}
	c.client = c.server.crew.Attach(a.Caller)
	c.server.countClient(1)
	if !a.Recover {
		return nil
	}
	c.server.leads.Recover(c.client)
	return c.client.Recover()
}
