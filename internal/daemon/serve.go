package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"troupe/internal/crew"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/hosted"
	"troupe/internal/leash"
	"troupe/internal/store"
)

type server struct {
	home    home.Dir
	built   int64
	store   *store.Store
	crew    *crew.Crew
	leads   *hosted.Leads
	routes  routeTable
	hosts   *dsh.Pool
	leashes *leash.Manager

	ctx  context.Context
	stop context.CancelFunc
	// clients counts attached connections. Asking for the status does not keep the daemon alive.
	clients atomic.Int64
	visited chan struct{}
}

// Serve is the daemon. It calls ready once it listens, and returns when it is stopped or has been idle.
// It leaves its connections for the process's exit to close, which is how `stop` knows that it has gone.
func Serve(ctx context.Context, troupeHome home.Dir, ready func()) error {
	self, built, err := executable()
	if err != nil {
		return err
	}
	sockets, release, err := shortSocketDir(troupeHome)
	if err != nil {
		return err
	}
	defer release()
	lock, err := takeOver(ctx, troupeHome, filepath.Join(sockets, daemonSocket))
	if errors.Is(err, errTwin) {
		ready()
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := resetPrivateDirs(troupeHome); err != nil {
		return err
	}

	st, err := store.Open(troupeHome.Join(storeFile))
	if err != nil {
		return err
	}
	defer func() { _ = st.Close() }()
	s := &server{home: troupeHome, built: built, store: st, visited: make(chan struct{}, 1)}
	s.ctx, s.stop = context.WithCancel(ctx)
	defer s.stop()
	if s.leashes, err = leash.Listen(filepath.Join(sockets, leashSocket), self); err != nil {
		return err
	}
	defer func() { _ = s.leashes.Close() }()
	if s.hosts, err = dsh.NewPool(troupeHome); err != nil {
		return err
	}
	defer s.hosts.Close()
	if s.crew, err = crew.New(troupeHome, st, s.hosts, s.leashes); err != nil {
		return st.Explain(err)
	}
	defer s.crew.Close()
	s.leads, s.routes = hosted.New(s.crew), newRoutes()
	defer s.leads.Close()
	s.routes.addHosted(s.leads)

	listener, err := listen(filepath.Join(sockets, daemonSocket))
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	slog.Info("serving", "pid", os.Getpid())
	ready()
	go s.accept(listener)
	s.awaitIdle()
	s.stop()
	slog.Info("stopping", "pid", os.Getpid())
	return nil
}

func (s *server) accept(listener *net.UnixListener) {
	for {
		socket, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			slog.Error("accept", "error", err)
			time.Sleep(100 * time.Millisecond) // out of descriptors, until someone leaves
		default:
			go s.serve(socket)
		}
	}
}

func (s *server) status() Status {
	status := Status{PID: os.Getpid(), Hosts: []HostStatus{}}
	status.Runs, _ = s.crew.Busy()
	for _, pid := range s.hosts.PIDs() {
		status.Hosts = append(status.Hosts, HostStatus{PID: pid})
	}
	return status
}
