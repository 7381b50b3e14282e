package remote

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"sync"
	"sync/atomic"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/cluster"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/node"
	"troupe/internal/panics"
	"troupe/internal/run"
)

// peer is either end of a link, which speaks JSON-RPC both ways. Notices are taken in order, and calls run side by side.
type peer struct {
	link *cluster.Link
	conn *jsonrpc2.Conn
	// mask takes this machine's provider keys out of all that it sends.
	mask    func(string) string
	notices map[string]func(json.RawMessage)
	methods map[string]func(context.Context, json.RawMessage) (any, error)

	// ctx ends with the link.
	ctx     context.Context
	calls   atomic.Uint64
	cancels sync.Map
	serving sync.WaitGroup
}

type (
	method[P, R any] string
	notice[P any]    string
)

const cancel notice[uint64] = "cancel"

func newPeer(link *cluster.Link, mask func(string) string) *peer {
	p := &peer{link: link, mask: mask, notices: map[string]func(json.RawMessage){}}
	p.methods = map[string]func(context.Context, json.RawMessage) (any, error){}
	cancel.on(p, func(id uint64) {
		if stop, ok := p.cancels.Load(id); ok {
			stop.(context.CancelFunc)()
		}
	})
	return p
}

// start follows the last `on`.
func (p *peer) start() {
	ctx, stop := context.WithCancelCause(context.Background())
	p.ctx = ctx
	started := make(chan struct{})
	p.conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewPlainObjectStream(stream{p, started}), p, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	close(started)
	go func() {
		<-p.conn.DisconnectNotify()
		stop(node.ErrLost)
	}()
}

// close returns once every call from the other end has.
func (p *peer) close() {
	_ = p.conn.Close() // it may be closed already
	<-p.ctx.Done()
	p.serving.Wait()
}

// stream is the link as JSON-RPC has it: each write is one message.
type stream struct {
	*peer
	started <-chan struct{}
}

func (s stream) Read(into []byte) (int, error) {
	<-s.started
	return s.link.Read(into)
}

func (s stream) Write(message []byte) (int, error) {
	_, err := io.WriteString(s.link, s.mask(string(message)))
	return len(message), err
}

func (s stream) Close() error { return s.link.Close() }

// reply has a result even with an error.
type reply[R any] struct {
	Result R
	Error  *failure
}

func (p *peer) Handle(_ context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	params := json.RawMessage("null")
	if req.Params != nil {
		params = *req.Params
	}
	take, handle := p.notices[req.Method], p.methods[req.Method]
	switch {
	case req.Notif && take != nil:
		take(params)
	case !req.Notif && handle != nil:
		ctx, stop := context.WithCancel(p.ctx)
		p.cancels.Store(req.ID.Num, stop)
		p.serving.Go(func() {
			defer stop()
			defer p.cancels.Delete(req.ID.Num)
			var result any
			err := panics.Catch(func() (err error) {
				result, err = handle(ctx, params)
				return err
			})
			_ = conn.Reply(context.Background(), req.ID, reply[any]{result, failureOf(err)}) // the caller learns of a lost link
		})
	default:
		_ = p.link.Close()
	}
}

func (n notice[P]) on(p *peer, take func(P)) {
	p.notices[string(n)] = func(raw json.RawMessage) {
		var params P
		if json.Unmarshal(raw, &params) != nil {
			_ = p.link.Close()
			return
		}
		take(params)
	}
}

func (n notice[P]) send(p *peer, params P) {
	_ = p.conn.Notify(context.Background(), string(n), params) // both ends learn of a lost link
}

func (m method[P, R]) on(p *peer, handle func(context.Context, P) (R, error)) {
	p.methods[string(m)] = func(ctx context.Context, raw json.RawMessage) (any, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, err
		}
		return handle(ctx, params)
	}
}

// call passes on the end of ctx, and still waits for the reply: only that shows that the other end's commands have stopped.
func (m method[P, R]) call(ctx context.Context, p *peer, params P) (R, error) {
	var r reply[R]
	id := p.calls.Add(1)
	waiter, err := p.conn.DispatchCall(context.Background(), string(m), params, jsonrpc2.PickID(jsonrpc2.ID{Num: id}))
	if err == nil {
		defer context.AfterFunc(ctx, func() { cancel.send(p, id) })()
		err = waiter.Wait(context.Background(), &r)
	}
	switch {
	case ctx.Err() != nil && (err != nil || r.Error != nil):
		return r.Result, context.Cause(ctx)
	case err != nil || r.Error.is(node.ErrLost):
		_ = p.conn.Close() // it may be closed already
		return r.Result, node.ErrLost
	}
	return r.Result, r.Error.err()
}

// failure is an error on its way. Kind is its place among the sentinels, from 1.
type failure struct {
	Message string
	Code    run.Code
	Kind    int
}

func sentinels() []error {
	return []error{dsh.ErrHostLost, git.ErrNoWorktree, errCopiesChanged, node.ErrLost}
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Message: err.Error(), Code: run.AsError(err, "").Code}
	for i, sentinel := range sentinels() {
		if errors.Is(err, sentinel) {
			f.Kind = i + 1
		}
	}
	return f
}

func (f *failure) Error() string { return f.Message }

func (f *failure) Unwrap() error {
	switch all := sentinels(); {
	case f.Kind > 0 && f.Kind <= len(all):
		return all[f.Kind-1]
	case f.Code != "":
		return &run.Error{Code: f.Code, Message: f.Message}
	}
	return nil
}

func (f *failure) is(target error) bool { return errors.Is(f.err(), target) }

func (f *failure) err() error {
	if f == nil {
		return nil
	}
	return f
}

// put sends what write writes, as an object.
func (p *peer) put(ctx context.Context, write func(io.Writer) error) (cluster.Object, error) {
	from, to := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(to)
		to.CloseWithError(err)
		written <- err
	}()
	object, err := p.link.Put(ctx, from)
	_ = from.Close() // so that write ends
	if failed := <-written; err == nil || failed != nil && !errors.Is(failed, io.ErrClosedPipe) {
		return object, failed
	}
	return object, asLost(err)
}

// asLost tells a broken connection from a failure that would repeat, such as a broker's full disk.
func asLost(err error) error {
	if errors.Is(err, cluster.ErrLost) {
		return errors.Join(node.ErrLost, err)
	}
	return err
}

// take gives read an object. One that the broker has lost is sent again on the next link.
func (p *peer) take(ctx context.Context, o cluster.Object, read func(io.Reader) error) error {
	content, err := p.link.Take(ctx, o)
	if err != nil {
		return asLost(err)
	}
	defer content.Close()
	return read(content)
}
