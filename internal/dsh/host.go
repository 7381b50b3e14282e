package dsh

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/home"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	// protocolVersion is PROTOCOL in the plugin's index.mjs.
	protocolVersion = 1
	bootLimit       = 90 * time.Second
)

// host is a DSH process with troupe's plugin.
type host struct {
	proc      *process
	pipe      *watchedPipe
	conn      *jsonrpc2.Conn
	handshake struct {
		Protocol int      `json:"protocol"`
		Tools    []string `json:"tools"`
	}

	// hung is set when the watchdog ends the process.
	hung        atomic.Bool
	onLeadEvent atomic.Pointer[EventHandler]

	mu       sync.Mutex
	sessions map[string]*session
	// lost is set, and gone closed, once the process has exited.
	lost error
	gone chan struct{}
}

// killedBooting is a boot that says nothing about DSH, since something else ended it.
type killedBooting struct{ error }

func bootHost(ctx context.Context, troupeHome home.Dir, launch Launch, dir string) (*host, error) {
	proc, err := startProcess(troupeHome, launch, dir)
	if err != nil {
		return nil, err
	}
	h := &host{proc: proc, pipe: &watchedPipe{ReadWriteCloser: proc.pipe}, sessions: map[string]*session{}, gone: make(chan struct{})}
	h.conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewPlainObjectStream(h.pipe), h,
		jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	go h.watch()

	ctx, cancel := context.WithTimeoutCause(ctx, bootLimit, fmt.Errorf("it was not ready after %s", bootLimit))
	defer cancel()
	err = h.greet(ctx, troupeHome, launch)
	if err == nil {
		go h.endIfHung()
		return h, nil
	}
	// When another plugin fails, ours sees only its services vanish. DSH prints the cause as it exits.
	if thrown, ok := errors.AsType[*pluginError](err); ok && thrown.code != "UNSUPPORTED" {
		select {
		case <-proc.exited:
			err = ErrHostLost
		case <-time.After(exitGrace):
		}
	}
	h.stop(0)
	if errors.Is(err, ErrHostLost) {
		err = errors.New(proc.exitReason())
		if proc.wasKilled() {
			err = killedBooting{err}
		}
	}
	return nil, err
}

// greet returns nil once the host has been seen to work.
func (h *host) greet(ctx context.Context, troupeHome home.Dir, launch Launch) error {
	err := h.call(ctx, "hello", newGreeting(troupeHome, launch), &h.handshake)
	if _, thrown := errors.AsType[*pluginError](err); err != nil && !thrown {
		return err
	}
	// A row that did not load explains a missing service better than the service's name does.
	var found inspection
	inspectErr := h.call(ctx, "inspect", nil, &found)
	if err := cmp.Or(found.check(launch.Redactor()), err, inspectErr); err != nil {
		return err
	}
	if h.handshake.Protocol != protocolVersion {
		return run.Errorf(run.MalformedOutput, "its plugin speaks protocol %d, not %d", h.handshake.Protocol, protocolVersion)
	}
	return h.tryOnce(ctx, troupeHome, launch, found.Build)
}

// watch tells every session when the host has gone: only then may another host open them.
func (h *host) watch() {
	<-h.conn.DisconnectNotify()
	h.proc.stop(exitGrace)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lost = fmt.Errorf("%w (%s)", ErrHostLost, h.proc.exitReason())
	if h.hung.Load() {
		h.lost = fmt.Errorf("%w (it stopped answering)", ErrHostLost)
	}
	for _, s := range h.sessions {
		s.post(Event{Kind: EventLost, Err: h.lost})
	}
	close(h.gone)
}

func (h *host) stop(grace time.Duration) {
	h.proc.stop(grace)
	<-h.gone
}

func (h *host) alive() bool {
	select {
	case <-h.conn.DisconnectNotify():
		return false
	default:
		return true
	}
}

// pluginError is an error that the plugin threw, with DSH's code for it.
type pluginError struct{ code, message string }

func (e *pluginError) Error() string { return e.message }

func (h *host) call(ctx context.Context, method string, params, result any) error {
	var raw json.RawMessage
	err := h.conn.Call(ctx, method, params, &raw)
	if reply, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		thrown := &pluginError{message: reply.Message}
		if reply.Data != nil {
			_ = json.Unmarshal(*reply.Data, &thrown.code) // DSH's codes are strings; any other stays empty
		}
		return thrown
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		h.stop(exitGrace)
		return h.lost
	case result != nil && json.Unmarshal(raw, result) != nil:
		return run.Errorf(run.MalformedOutput, "DSH answered %s with %s; run `troupe doctor`", method, render.Excerpt(string(raw), 200))
	}
	return nil
}

// Handle runs on the connection's reader, so it only posts to sessions and never waits.
func (h *host) Handle(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	if req.Method == "lead" {
		h.handleLead(ctx, conn, req)
		return
	}
	if req.Method == "guard" {
		h.handleGuard(ctx, conn, req)
		return
	}
	if req.Method != "event" {
		return // a cancellation; closing the session tells its run as much
	}
	var event Event
	if req.Params == nil || json.Unmarshal(*req.Params, &event) != nil {
		_ = h.proc.pipe.Close() // a host that breaks the protocol cannot be trusted with its sessions
		return
	}
	event.Reply = func(result any, err error) {
		if req.Notif {
			return
		}
		// If the reply cannot be sent, the session learns that its host is lost.
		if err != nil {
			_ = conn.ReplyWithError(ctx, req.ID, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: err.Error()})
		} else {
			_ = conn.Reply(ctx, req.ID, result)
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.sessions[event.Session]; s != nil {
		s.post(event)
	}
}

func (h *host) PID() int        { return h.proc.cmd.Process.Pid }
func (h *host) Tools() []string { return h.handshake.Tools }
