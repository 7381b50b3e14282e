package leash

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Warden is the daemon's side of all leashes.
type Warden struct {
	socket   string
	self     string
	variable string // Names the marker in each command's environment.
	listener *net.UnixListener

	mu      sync.Mutex
	leashes map[string]*Leash // Those not ended, by token; nil after Close.
}

// Listen starts a warden. self is the troupe executable. A socket left at
// socketPath is replaced, so the caller must hold the daemon's lock.
func Listen(socketPath, self string) (*Warden, error) {
	socket, err := filepath.Abs(socketPath)
	if err != nil {
		return nil, fmt.Errorf("locate %s: %w", socketPath, err)
	}
	if limit := len(syscall.RawSockaddrUnix{}.Path) - 1; len(socket) > limit {
		return nil, fmt.Errorf("socket path %s is longer than %d bytes: use a shorter directory", socket, limit)
	}
	if self, err = pinExecutable(self, socket); err != nil {
		return nil, fmt.Errorf("find the troupe executable: %w", err)
	}
	if info, err := os.Lstat(socket); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(socket) // If it stays, listening fails and says so.
	}
	awaitEarlierKeepers(socket)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(socket, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	// Named after the socket, the marker means the same to the next daemon, and
	// a troupe with another home that runs inside a command doesn't overwrite it.
	sum := sha256.Sum256([]byte(socket))
	w := &Warden{
		socket:   socket,
		self:     self,
		variable: fmt.Sprintf("TROUPE_LEASH_%X", sum[:6]),
		listener: listener,
		leashes:  map[string]*Leash{},
	}
	go w.accept()
	return w, nil
}

// New returns a fresh leash, whatever its id, which only names it in errors.
func (w *Warden) New(id string) *Leash {
	l := &Leash{warden: w, id: id, token: rand.Text(), tethers: map[*tether]struct{}{}}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.leashes != nil {
		w.leashes[l.token] = l
	}
	return l
}

// Close ends all leashes and stops listening.
func (w *Warden) Close() error {
	w.mu.Lock()
	leashes := slices.Collect(maps.Values(w.leashes))
	w.leashes = nil
	w.mu.Unlock()

	errs := make([]error, len(leashes))
	var ending sync.WaitGroup
	for i, l := range leashes {
		ending.Go(func() { errs[i] = l.End(context.Background()) })
	}
	ending.Wait()
	if err := w.listener.Close(); !errors.Is(err, net.ErrClosed) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (w *Warden) accept() {
	for {
		conn, err := w.listener.AcceptUnix()
		switch {
		case err == nil:
			go w.serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default: // Out of descriptors, until some command ends.
			time.Sleep(retry)
		}
	}
}

// serve follows one command from its keeper's greeting until it is gone.
// Hanging up without an answer refuses the command.
func (w *Warden) serve(conn *net.UnixConn) {
	defer func() { _ = conn.Close() }()
	const longestGreeting = 128
	token, err := bufio.NewReader(io.LimitReader(conn, longestGreeting)).ReadString('\n')
	if err != nil {
		return
	}
	pid, err := PeerPID(conn)
	if err != nil {
		return
	}
	keeper, err := inspect(pid)
	if err != nil {
		return
	}
	marker := w.variable + "=" + rand.Text()
	t := &tether{conn: conn, family: family{root: keeper, marker: marker}, done: make(chan struct{})}

	w.mu.Lock()
	l := w.leashes[strings.TrimSuffix(token, "\n")]
	if l != nil {
		l.tethers[t] = struct{}{}
	}
	w.mu.Unlock()
	if l == nil {
		return
	}

	// Unless the answer arrives, the keeper starts nothing.
	var failure error
	if _, err := io.WriteString(conn, marker+"\n"); err == nil {
		failure = t.watch()
	}
	w.mu.Lock()
	delete(l.tethers, t)
	if failure != nil {
		l.failure = failure
	}
	w.mu.Unlock()
	close(t.done)
}
