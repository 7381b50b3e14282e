package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"troupe/internal/awake"
	"troupe/internal/config"
	"troupe/internal/crew"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/hosted"
	"troupe/internal/leash"
	"troupe/internal/store"
)

// takeoverLimit is how long a new daemon waits for the one that is stopping.
const takeoverLimit = 90 * time.Second

type server struct {
	home   home.Dir
	built  int64
	store  *store.Store
	crew   *crew.Crew
	leads  *hosted.Leads
	routes routeTable
	hosts  *dsh.Pool
	warden *leash.Warden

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
	if s.warden, err = leash.Listen(filepath.Join(sockets, leashSocket), self); err != nil {
		return err
	}
	defer func() { _ = s.warden.Close() }()
	if s.hosts, err = dsh.NewPool(troupeHome); err != nil {
		return err
	}
	defer s.hosts.Close()
	if s.crew, err = crew.New(troupeHome, st, s.hosts, s.warden); err != nil {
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

// errTwin means that another daemon serves. Its starter was killed before it was ready, and so let ours start one too.
var errTwin = errors.New("another daemon serves")

func takeOver(ctx context.Context, troupeHome home.Dir, socket string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, takeoverLimit)
	defer cancel()
	lock := flock.New(troupeHome.Join(socketDir, daemonLock))
	for {
		if locked, err := lock.TryLock(); locked || err != nil {
			return lock, err
		}
		if twin, err := (&net.Dialer{}).DialContext(ctx, "unix", socket); err == nil {
			_ = twin.Close()
			return nil, errTwin
		}
		if !awake.Sleep(ctx, 10*time.Millisecond) {
			return nil, fmt.Errorf("another daemon holds %s and does not answer (%w); end it: %s has its pid",
				lock.Path(), ctx.Err(), troupeHome.Join(logFile))
		}
	}
}

// resetPrivateDirs closes the socket's directory to other users, and clears what unfinished proofs left.
func resetPrivateDirs(troupeHome home.Dir) error {
	proofs := troupeHome.Join(socketDir, proofDir)
	return errors.Join(os.Chmod(troupeHome.Join(socketDir), 0o700), os.RemoveAll(proofs), os.Mkdir(proofs, 0o700))
}

func listen(path string) (*net.UnixListener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	return listener, os.Chmod(path, 0o600)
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

func (s *server) countClient(delta int64) {
	s.clients.Add(delta)
	select {
	case s.visited <- struct{}{}:
	default:
	}
}

// awaitIdle returns when the daemon is stopped, or has had no client, live run or Lead for idleExit.
func (s *server) awaitIdle() {
	grace := 5 * time.Second // for the client that started the daemon to attach
	for {
		var idle <-chan time.Time
		runs, changed := s.crew.Busy()
		leads, leadsChanged := s.leads.Busy()
		if runs+leads == 0 && s.clients.Load() == 0 {
			idle = time.After(max(grace, s.idleExit()))
		}
		select {
		case <-idle:
			return
		case <-s.ctx.Done():
			return
		case <-changed:
		case <-leadsChanged:
		case <-s.visited:
			grace = 0
		}
	}
}

func (s *server) idleExit() time.Duration {
	cfg, err := config.Load(string(s.home), "")
	if err != nil {
		return time.Minute // clients report the error
	}
	return cfg.IdleExit
}

func (s *server) status() Status {
	status := Status{PID: os.Getpid(), Hosts: []HostStatus{}}
	status.Runs, _ = s.crew.Busy()
	for _, pid := range s.hosts.PIDs() {
		status.Hosts = append(status.Hosts, HostStatus{PID: pid})
	}
	return status
}
