// Package daemon serves the api on a unix socket, to clients that prove they are not workers, until it is idle.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/leash"
	"troupe/internal/local"
	"troupe/internal/service"
	"troupe/internal/socket"
	"troupe/internal/store"
)

type server struct {
	*service.Service
	machine  *local.Machine
	watchdog *watchdog
	build    api.Build
	// buildHash is of the file as it was at the start, whatever has replaced it since.
	buildHash func() string

	ctx  context.Context
	stop context.CancelFunc
	// clients counts attached connections. Asking for the status does not keep the daemon alive.
	clients atomic.Int64
	visited chan struct{}
}

// Serve is the daemon. It calls ready once it listens, and returns when it is stopped or has been idle.
// It leaves its connections for the process's exit to close, which is how `stop` knows that it has gone.
func Serve(ctx context.Context, troupeHome home.Dir, ready func()) error {
	build, err := socket.OwnBuild()
	if err != nil {
		return err
	}
	executable, _ := os.Open(build.Path) // one that cannot be read matches no build
	defer executable.Close()
	sockets, release, err := socket.ShortDir(troupeHome)
	if err != nil {
		return err
	}
	defer release()
	lock, err := takeOver(ctx, troupeHome, filepath.Join(sockets, socket.DaemonSocket))
	if errors.Is(err, errTwin) {
		ready()
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := socket.ResetDirs(troupeHome); err != nil {
		return err
	}

	_ = os.Remove(troupeHome.Join(socket.Dir, socket.StoppedFile)) // there is one only after a stop

	st, err := store.Open(troupeHome.Join(socket.StoreFile))
	if err != nil {
		return err
	}
	defer func() { _ = st.Close() }()
	m := &local.Machine{Home: troupeHome, Store: st}
	s := &server{machine: m, build: build, visited: make(chan struct{}, 1)}
	s.buildHash = sync.OnceValue(func() string { return socket.Hash(executable) })
	s.ctx, s.stop = context.WithCancel(ctx)
	defer s.stop()
	if m.Leashes, err = leash.Listen(filepath.Join(sockets, socket.LeashSocket), build.Path); err != nil {
		return err
	}
	defer func() { _ = m.Leashes.Close() }()
	if m.Hosts, err = dsh.NewPool(troupeHome); err != nil {
		return err
	}
	defer m.Hosts.Close()
	if s.Service, err = service.New(m); err != nil {
		return st.Explain(err)
	}
	defer s.Close()
	s.watchdog = &watchdog{program: build.Path, engine: s.Engine}
	go s.watchdog.follow(s.ctx)

	listener, err := socket.Listen(filepath.Join(sockets, socket.DaemonSocket))
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	slog.Info("serving", "pid", os.Getpid())
	ready()
	go s.accept(listener)
	s.awaitIdle()
	s.watchdog.close()
	s.stop()
	slog.Info("stopping", "pid", os.Getpid())
	return nil
}

func (s *server) accept(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			slog.Error("accept", "error", err)
			time.Sleep(100 * time.Millisecond) // out of descriptors, until someone leaves
		default:
			go s.serve(conn)
		}
	}
}

func (s *server) status() api.DaemonStatus {
	status := api.DaemonStatus{PID: os.Getpid(), Hosts: []api.HostStatus{}, Runs: s.Engine.Driven(), Watchdog: s.watchdog.pid()}
	for _, pid := range s.machine.Hosts.PIDs() {
		status.Hosts = append(status.Hosts, api.HostStatus{PID: pid})
	}
	return status
}
