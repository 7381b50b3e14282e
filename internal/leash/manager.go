package leash

import (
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
	"sync"
	"syscall"
	"time"

	"troupe/internal/sandbox"
)

// A Manager is the daemon's side of all leashes.
type Manager struct {
	socket   string
	self     string
	variable string // Names the marker in each command's environment.
	listener *net.UnixListener

	mu      sync.Mutex
	leashes map[string]*Leash // Those not ended, by token; nil after Close.
}

// Listen starts a manager. self is the troupe executable. A socket left at
// socketPath is replaced, so the caller must hold the daemon's lock.
func Listen(socketPath, self string) (*Manager, error) {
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
	awaitEarlierSupervisors(socket)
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
	m := &Manager{
		socket:   socket,
		self:     self,
		variable: fmt.Sprintf("%s%X", sandbox.MarkerPrefix, sum[:6]),
		listener: listener,
		leashes:  map[string]*Leash{},
	}
	go m.accept()
	return m, nil
}

// New returns a fresh leash, whatever its id, which only names it in errors. It has no process until its first command.
func (m *Manager) New(id string, confinement Confinement) *Leash {
	l := &Leash{manager: m, id: id, token: rand.Text(), confinement: confinement}
	m.mu.Lock()
	defer m.mu.Unlock()
	if l.ended = m.leashes == nil; !l.ended {
		m.leashes[l.token] = l
	}
	return l
}

func (m *Manager) forget(l *Leash) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.leashes, l.token)
}

// Close ends all leashes and stops listening.
func (m *Manager) Close() error {
	m.mu.Lock()
	leashes := slices.Collect(maps.Values(m.leashes))
	m.leashes = nil
	m.mu.Unlock()

	errs := make([]error, len(leashes))
	var ending sync.WaitGroup
	for i, l := range leashes {
		ending.Go(func() { errs[i] = l.End(context.Background()) })
	}
	ending.Wait()
	if err := m.listener.Close(); !errors.Is(err, net.ErrClosed) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (m *Manager) accept() {
	for {
		conn, err := m.listener.AcceptUnix()
		switch {
		case err == nil:
			go m.serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default: // Out of descriptors, until some command ends.
			time.Sleep(retry)
		}
	}
}

// serve gives one client's command to its run's supervisor. It acknowledges the files, and then writes only to say why the command has no exit.
func (m *Manager) serve(conn *net.UnixConn) {
	defer func() { _ = conn.Close() }()
	const longestToken = 128
	token, files, err := receiveFiles(conn, longestToken, 1+commandFiles)
	if err != nil {
		return
	}
	defer closeAll(files...)
	_, _ = conn.Write([]byte{0}) // The client may have left.
	m.mu.Lock()
	l := m.leashes[token]
	m.mu.Unlock()
	switch {
	case len(files) != 1+commandFiles:
		err = errors.New("command not run: the daemon has too many open files")
	case !provesUnconfined(files[0], m.socket):
		err = errConfined
	case l == nil:
		err = errEnded
	default:
		left := make(chan struct{})
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			close(left)
		}()
		err = l.serve(files[1:], left)
	}
	if err != nil {
		_, _ = io.WriteString(conn, err.Error()) // The client may have left.
	}
}
