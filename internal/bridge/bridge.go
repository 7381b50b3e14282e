// Package bridge is the process through which a shim reaches troupe: line JSON-RPC on its standard streams.
// It hides the daemon's socket, its restarts and the delivery of outcomes, so that a shim only translates.
package bridge

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/delivery"
	"troupe/internal/run"
)

type bridge struct {
	// ctx ends when the shim has gone.
	ctx      context.Context
	requests sync.WaitGroup

	mu        sync.Mutex
	cancels   map[jsonrpc2.ID]context.CancelFunc
	directors map[string]*director
}

// Serve answers a shim until it closes the stream. The leases of its directors then begin.
func Serve(stream io.ReadWriteCloser) {
	ctx, gone := context.WithCancelCause(context.Background())
	b := &bridge{ctx: ctx, cancels: map[jsonrpc2.ID]context.CancelFunc{}, directors: map[string]*director{}}
	conn := jsonrpc2.NewConn(context.Background(), jsonrpc2.NewPlainObjectStream(stream), b, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	<-conn.DisconnectNotify()
	gone(delivery.ErrGone)
	b.requests.Wait()
}

// Handle runs on the reader. It connects the director there, in the shim's order, and does the rest in a goroutine.
func (b *bridge) Handle(_ context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	reply := func(result any, err error) {
		// A reply that cannot be sent has nobody left to read it.
		switch {
		case req.Notif:
		case err != nil:
			failure := run.AsError(err, run.Internal)
			wire := &jsonrpc2.Error{Code: 1, Message: failure.Message}
			wire.SetError(failure.Code)
			_ = conn.ReplyWithError(context.Background(), req.ID, wire)
		default:
			_ = conn.Reply(context.Background(), req.ID, result)
		}
	}
	var p params
	if req.Params != nil {
		if err := json.Unmarshal(*req.Params, &p); err != nil {
			reply(nil, run.AsError(err, run.InvalidRequest))
			return
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if req.Method == "cancel" {
		if cancel := b.cancels[p.ID]; cancel != nil {
			cancel()
		}
		return
	}
	if req.Method == "leave" {
		if s := b.directors[p.Director]; s != nil {
			delete(b.directors, p.Director)
			go s.close()
		}
		return
	}
	method, known := methods[req.Method]
	if !known {
		reply(nil, run.Errorf(run.InvalidRequest, "the bridge has no method %.50q", req.Method))
		return
	}
	s, err := b.director(conn, p, req.Method == park)
	if err != nil {
		reply(nil, err)
		return
	}
	ctx, cancel := context.WithCancel(b.ctx)
	if !req.Notif {
		b.cancels[req.ID] = cancel
	}
	s.users.Add(1)
	b.requests.Go(func() {
		defer s.users.Done()
		reply(method(ctx, s, p))
		cancel()
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.cancels, req.ID)
	})
}
