package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/leash"
	"troupe/internal/local"
	"troupe/internal/run"
	"troupe/internal/socket"
	"troupe/internal/throttle"
)

// Options describe a node.
type Options struct {
	Home          home.Dir
	Name, Version string
	Slots         int
	// Env is that of its hosts and commands, with its provider keys.
	Env map[string]string
	// Started, if set, is called once the node has its directory to itself.
	Started func()
}

// StopLimit bounds a node's clean stop.
const StopLimit = 30 * time.Second

// server is a node.
type server struct {
	*local.Machine
	caller api.Caller
	// mirrors are by directory.
	mirrors sync.Map
	// fit has the jobs' details that have been proved, and refusals what each provider last said in refusing this machine's key.
	fit, refusals sync.Map
	// suspended has, by setupKey, why a worktree could not be made ready a short while ago.
	suspended sync.Map
}

// suspension is how long a node then leaves that project's new runs to others. It fails them faster than they do them, and would get most.
const suspension = 2 * time.Minute

func (g *guest) suspend(ctx context.Context, w local.Worker, cause string) {
	if ctx.Err() == nil {
		key, why := setupKey(w.Run), errors.New(g.plain.Load().Redact(cause))
		g.suspended.Store(key, why)
		time.AfterFunc(suspension, func() { g.suspended.CompareAndDelete(key, why) })
	}
}

// Serve is a node until ctx ends. It first waits for one of the same name and home to stop.
func Serve(ctx context.Context, conn *cluster.Conn, o Options) error {
	dir, err := o.Home.Private("nodes", o.Name)
	if err != nil {
		return err
	}
	s := &server{Machine: &local.Machine{Home: home.Dir(dir), Outer: o.Home, Context: ctx}, caller: api.Caller{Dir: dir, Env: o.Env}}
	lock, err := awaitNamesake(ctx, s.Home.Join("lock"), o)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if o.Started != nil {
		o.Started()
	}
	if s.caller.CacheDir, err = home.Cache(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	sockets, release, err := socket.ShortDir(s.Home)
	if err != nil {
		return err
	}
	defer release()
	if s.Leashes, err = leash.Listen(filepath.Join(sockets, socket.LeashSocket), self); err != nil {
		return err
	}
	defer func() { _ = s.Leashes.Close() }()
	if s.Hosts, err = dsh.NewPool(s.Home); err != nil {
		return err
	}
	defer s.Hosts.Close()
	defer s.Close()
	return cluster.Serve(ctx, conn, cluster.NodeOptions{Name: o.Name, Version: o.Version, Slots: o.Slots, Fit: s.checkFit, Handle: s.handle})
}

// awaitNamesake takes the node's lock, and gives one that holds it the time to stop.
func awaitNamesake(ctx context.Context, file string, o Options) (*flock.Flock, error) {
	const patience = StopLimit + 5*time.Second
	lock := flock.New(file)
	if locked, err := lock.TryLock(); locked || err != nil {
		return lock, err
	}
	slog.Warn("waiting for another node of this name to stop", "name", o.Name, "limit", patience)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf(
		"another node named %s is running in %s, perhaps for another daemon; stop that one, or give this one another name with --name", o.Name, o.Home))
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return lock, nil
}

// checkFit keeps a node from taking jobs only to fail them, as one with no key or an empty balance would the whole queue.
func (s *server) checkFit(ctx context.Context, detail string) error {
	var needs fitness
	if err := json.Unmarshal([]byte(detail), &needs); err != nil {
		return err
	}
	if why, is := s.suspended.Load(needs.Setup); is {
		return why.(error)
	}
	_, proved := s.fit.Load(detail)
	var refused []run.Model
	for _, model := range needs.Models {
		if _, is := s.refusals.Load(model.Provider); is {
			refused = append(refused, model)
		}
	}
	if proved && len(refused) == 0 {
		return nil
	}
	e, err := s.ForGuest(s.caller, nil, local.Guest{})
	if err == nil && !proved {
		err = e.CheckSandbox(s.caller.Dir)
	}
	if err == nil && !proved && len(needs.Models) > 0 {
		_, err = s.resolve(ctx, e, resolving{Spec: run.Spec{Kind: run.KindWorker, Model: needs.Models[0], Lineup: run.Lineup{Models: needs.Models}}})
	}
	for i := 0; i < len(refused) && err == nil; i++ {
		err = s.retryRefused(ctx, e, refused[i])
	}
	if err != nil {
		return errors.New(e.Redact(err.Error()))
	}
	s.fit.Store(detail, true)
	return nil
}

func (s *server) retryRefused(ctx context.Context, e *local.Environment, model run.Model) error {
	x, err := e.PingFrom(ctx, s.caller.Dir, model)
	if err == nil {
		s.noteExchange(model, x)
	}
	if cause, still := s.refusals.Load(model.Provider); still {
		return fmt.Errorf("%s", cause)
	}
	return nil
}

func (s *server) noteExchange(model run.Model, x dsh.Exchange) {
	switch result := x.Result(true); result.Kind {
	case throttle.Refused:
		s.refusals.Store(model.Provider, result.Cause)
	case throttle.Served:
		s.refusals.Delete(model.Provider)
	default:
	}
}

func (s *server) resolve(ctx context.Context, e *local.Environment, req resolving) (run.Spec, error) {
	r := run.Run{Spec: req.Spec}
	r.Dir, r.Merge = s.caller.Dir, &run.MergeSpec{}
	_, err := e.ResolveHere(ctx, &r, req.Hints)
	return r.Spec, err
}
