package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/api"
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/socket"
)

// ErrNotRunning means that no daemon listens in this TROUPE_HOME.
var ErrNotRunning = errors.New("the daemon is not running")

var errDisconnected = errors.New("the connection to the daemon was lost")

const (
	// cancelGrace is how long a cancelled request waits to learn whether it was carried out.
	cancelGrace = 3 * time.Second
)

// link is one connection to one daemon.
type link struct {
	conn     *jsonrpc2.Conn
	replies  *socket.Replies
	greeting api.Greeting
	lastID   atomic.Uint64
}

// dial connects to the running daemon, and proves that this process is not a worker.
func dial(ctx context.Context, troupeHome home.Dir) (*link, error) {
	sockets, release, err := socket.ShortDir(troupeHome)
	if sandboxed(err) {
		return nil, workerError(troupeHome)
	} else if err != nil {
		return nil, err
	}
	defer release()
	conn, err := (&net.Dialer{}).DialContext(ctx, "unix", filepath.Join(sockets, socket.DaemonSocket))
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return nil, ErrNotRunning
	case sandboxed(err):
		return nil, workerError(troupeHome)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errDisconnected, err)
	}
	l := &link{replies: &socket.Replies{Stream: socket.NewStream(conn, socket.MaxReply, socket.MaxRequest)}}
	ignore := jsonrpc2.HandlerWithError(func(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) { return nil, nil })
	l.conn = jsonrpc2.NewConn(context.Background(), l.replies, ignore, socket.Quiet)
	if err := l.prove(ctx, troupeHome); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *link) prove(ctx context.Context, troupeHome home.Dir) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, socket.HelloLimit,
		fmt.Errorf("the daemon does not answer; end it: %s has its pid", troupeHome.Join(socket.LogFile)))
	defer cancel()
	if l.greeting, err = api.Hello.Call(ctx, l, api.None{}); err != nil {
		return err
	}
	err = os.WriteFile(troupeHome.Join(socket.Dir, socket.ProofDir, filepath.Base(l.greeting.Nonce)), nil, 0o600)
	switch {
	case sandboxed(err):
		return workerError(troupeHome)
	case errors.Is(err, fs.ErrNotExist):
		return errDisconnected // the next daemon is clearing the directory
	case err != nil:
		return fmt.Errorf("%w; check that its disk has space", err)
	}
	return nil
}

func sandboxed(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

func workerError(troupeHome home.Dir) error {
	return sandboxError{run.Errorf(socket.ErrWorker.Code, "%s (this process may not write in %s, so it counts as one)", socket.ErrWorker.Message, troupeHome)}
}

type sandboxError struct{ error }

func (e sandboxError) Unwrap() error { return e.error }

// IsSandboxed reports whether a request failed because this process is kept from the daemon's socket or its files.
func IsSandboxed(err error) bool {
	_, is := errors.AsType[sandboxError](err)
	return is || sandboxed(err)
}

func (l *link) close() { _ = l.conn.Close() }

func (l *link) connected() bool {
	select {
	case <-l.conn.DisconnectNotify():
		return false
	default:
		return true
	}
}

// Call makes one request. If ctx ends it cancels the request, and still returns a result that came in time.
func (l *link) Call(ctx context.Context, method string, params, result any) error {
	id := jsonrpc2.ID{Num: l.lastID.Add(1)}
	taken, forget := l.replies.Expect(id.Num)
	defer forget()
	waiter, err := l.conn.DispatchCall(context.Background(), method, params, jsonrpc2.PickID(id))
	if errors.Is(err, socket.ErrTooLarge) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w: %w", errDisconnected, err)
	}
	patience, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelGrace, giveUp)
		_ = l.conn.Notify(patience, socket.CancelMethod, socket.Cancellation{ID: id})
	})()

	var raw json.RawMessage
	err = waiter.Wait(patience, &raw)
	wire, refused := errors.AsType[*jsonrpc2.Error](err)
	switch {
	case err == nil && *taken != nil:
		return json.Unmarshal(*taken, result)
	case err == nil:
		return json.Unmarshal(raw, result)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case refused:
		return socket.DecodeError(wire)
	}
	return fmt.Errorf("%w: %w", errDisconnected, err)
}

// shutDown stops the daemon, and returns once its process has exited.
func (l *link) shutDown(ctx context.Context) error {
	if _, err := api.Stop.Call(ctx, l, api.None{}); err != nil && !daemonGone(err) {
		return err
	}
	select {
	case <-l.conn.DisconnectNotify():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func daemonGone(err error) bool {
	return errors.Is(err, errDisconnected) || errors.Is(err, api.ErrStopping) || errors.Is(err, ErrNotRunning)
}

// Inspect returns the daemon's status, or ErrNotRunning. It starts none.
func Inspect(ctx context.Context, troupeHome home.Dir) (api.DaemonStatus, error) {
	var s api.DaemonStatus
	l, err := dial(ctx, troupeHome)
	if err == nil {
		defer l.close()
		s, err = api.Status.Call(ctx, l, api.None{})
	}
	if daemonGone(err) {
		err = ErrNotRunning
	}
	return s, err
}

// Stop stops the daemon, which leaves its live runs interrupted. It returns ErrNotRunning if there is none.
// One that has just crashed stays down too.
func Stop(ctx context.Context, troupeHome home.Dir) error {
	l, err := dial(ctx, troupeHome)
	if daemonGone(err) {
		markStopped(troupeHome)
		err = withStartLock(ctx, troupeHome, func() (err error) { // its watchdog may be starting the next
			l, err = dial(ctx, troupeHome)
			return err
		})
	}
	switch {
	case daemonGone(err):
		return ErrNotRunning
	case sandboxed(err):
		return workerError(troupeHome)
	case err != nil:
		return err
	}
	markStopped(troupeHome)
	defer l.close()
	return l.shutDown(ctx)
}
