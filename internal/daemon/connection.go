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

	"troupe/internal/api"
	"troupe/internal/leash"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/service"
	"troupe/internal/socket"
)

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
	client  *service.Client
	cancels map[jsonrpc2.ID]context.CancelFunc
}

func (s *server) serve(conn *net.UnixConn) {
	pid, err := leash.PeerPID(conn)
	c := &connection{
		server: s, nonce: rand.Text(), leashed: err != nil || s.machine.Leashes.Holds(pid),
		cancels: map[jsonrpc2.ID]context.CancelFunc{}, inFlight: make(chan struct{}, maxInFlight),
	}
	rpc := jsonrpc2.NewConn(context.Background(), socket.NewStream(conn, socket.MaxRequest, socket.MaxReply), c, socket.Quiet)
	select {
	case <-rpc.DisconnectNotify():
	case <-time.After(socket.HelloLimit):
		if _, err := c.admitted(); err == nil {
			<-rpc.DisconnectNotify()
		}
	}
	_ = rpc.Close()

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
		var target socket.Cancellation
		if req.Method == socket.CancelMethod && json.Unmarshal(params, &target) == nil && c.cancels[target.ID] != nil {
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
		c.server.watchdog.update() // before the reply, so that a run which was accepted outlives any crash
		c.mu.Lock()
		delete(c.cancels, req.ID)
		c.mu.Unlock()
		if err != nil && c.server.ctx.Err() != nil {
			err = api.ErrStopping
		}
		// A reply that cannot be sent has nobody left to read it.
		if err != nil {
			_ = conn.ReplyWithError(context.Background(), req.ID, socket.EncodeError(c.server.machine.Store.Explain(err)))
		} else {
			_ = conn.Reply(context.Background(), req.ID, result)
		}
	})
}

func (c *connection) dispatch(ctx context.Context, method string, params json.RawMessage) (any, error) {
	if err := c.server.ctx.Err(); err != nil {
		return nil, err
	}
	if method == string(api.Hello) {
		return api.Greeting{Protocol: api.Version, Build: c.server.build, Nonce: c.nonce}, nil
	}
	client, err := c.admitted()
	if err != nil {
		return nil, err
	}
	switch method {
	case string(api.BuildHash):
		return c.server.buildHash(), nil
	case string(api.Status):
		return c.server.status(), nil
	case string(api.Stop):
		c.server.stop()
		return api.None{}, nil
	case string(api.Attach):
		return api.None{}, c.attach(params)
	}
	if client == nil {
		return nil, run.Errorf(run.InvalidRequest, "%q is not a request that this connection can make", render.Cut(method, 50))
	}
	return client.Handle(ctx, method, params)
}

// admitted checks the client's proof that it is not a worker. The sandbox lets a worker reach the
// socket and read any token, but not write under TROUPE_HOME.
func (c *connection) admitted() (*service.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.proven {
		c.proven = os.Remove(c.server.machine.Home.Join(socket.Dir, socket.ProofDir, c.nonce)) == nil && !c.leashed
	}
	if !c.proven {
		return nil, socket.ErrWorker
	}
	return c.client, nil
}

func (c *connection) attach(params json.RawMessage) error {
	var a api.Attachment
	if err := json.Unmarshal(params, &a); err != nil {
		return run.AsError(err, run.InvalidRequest)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		return run.Errorf(run.InvalidRequest, "this connection already has its director")
	}
	c.client = c.server.Attach(a.Caller)
	c.server.countClient(1)
	if !a.Recover {
		return nil
	}
	return c.client.Recover()
}
