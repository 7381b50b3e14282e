// Package simulation drives the real engine, directors, merge queue and store through random schedules, on a fake node
// and a fake clock, and checks the promises of docs/reliability.md after every step.
package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"troupe/internal/agent"
	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/directors"
	"troupe/internal/engine"
	"troupe/internal/run"
	"troupe/internal/store"
)

const project = "/project"

var (
	settings = config.Config{Check: "check", Workers: 2, Repairs: 1, Lease: 2 * time.Second, Deadline: 6 * time.Second}
	shell    = run.ShellOf(project)
	// everyone are the directors.
	everyone = []string{shell, "model:a", "model:b"}

	errDead = errors.New("this daemon has crashed")
)

// world is all that outlives a daemon, and what the promises are checked against.
type world struct {
	t      *testing.T
	random *rand.Rand
	store  *store.Store
	daemon *daemon
	// requests are the directors' calls that have not been answered.
	requests sync.WaitGroup

	mu sync.Mutex
	history
	worktrees map[string]files
	// usersHead is where the user or a landing last put main.
	usersHead string
	contexts  map[string][]string
	open      []*session
	// succeeded is set for a run whose last turn ended well.
	succeeded map[string]bool
	// crashIn counts down the node's operations until the daemon is frozen, ready to crash. Zero is never.
	crashIn int
	// flakes is set if the check that is ending fails whatever the files.
	flakes bool
	// spares are the other machines, and workers is the setting of the daemon's own.
	spares  []*spare
	workers int
	placement
	ledger
	steps    []string
	counts   map[string]int
	failures []string
}

// daemon is one life of the engine.
type daemon struct {
	*world
	engine   *engine.Engine
	registry *directors.Registry
	clients  map[string]*directors.Client
	// ctx ends, as a client's connection would, and replaced closes once the next daemon is up.
	ctx      context.Context
	hangUp   func()
	replaced chan struct{}

	// A frozen daemon's operations wait for dead to close, and then fail.
	frozen    bool
	dead      chan struct{}
	held      sync.Map
	checking  atomic.Bool
	checkEnds chan struct{}
}

// get is an operation of the node, before which the daemon may crash.
func get[T any](d *daemon, operation func() T) (result T, _ error) {
	d.mu.Lock()
	if d.daemon == d && d.crashIn > 0 {
		d.crashIn--
		d.frozen = d.frozen || d.crashIn == 0
	}
	if d.frozen {
		d.mu.Unlock()
		<-d.dead
		return result, errDead
	}
	defer d.mu.Unlock()
	return operation(), nil
}

// change is an operation that leaves something behind, so the daemon may also crash just after it.
func (d *daemon) change(operation func() error) error {
	failed, err := get(d, operation)
	if err == nil {
		_, err = get(d, func() bool { return true })
	}
	return errors.Join(failed, err)
}

// start starts a daemon, and connects the directors that are there.
func (w *world) start() {
	d := &daemon{
		world: w, clients: map[string]*directors.Client{},
		dead: make(chan struct{}), replaced: make(chan struct{}), checkEnds: make(chan struct{}),
	}
	d.ctx, d.hangUp = context.WithCancel(context.Background())
	var err error
	d.engine, err = engine.New(engine.Options{
		Store:       w.store,
		Environment: func(api.Caller, string) (engine.Environment, error) { return environment{d}, nil },
		LeadRole:    func(context.Context, engine.Lead) agent.Role { return agent.Worker{} },
	})
	w.must(err)
	d.registry, err = directors.New(d.engine, func() time.Duration { return settings.Lease })
	w.must(err)
	w.mu.Lock()
	w.daemon = d
	w.mu.Unlock()
	for _, name := range everyone {
		if _, away := w.awaySince[name]; !away {
			w.connect(name)
		}
	}
}

func (w *world) connect(name string) {
	client := w.daemon.registry.Attach(api.Caller{Director: name, Dir: project}, project)
	w.mu.Lock()
	w.daemon.clients[name] = client
	w.mu.Unlock()
	w.must(client.Recover())
}

// stop ends the daemon in good order.
func (d *daemon) stop() {
	d.hangUp()
	d.registry.Close()
	d.engine.Close()
}

// restart replaces the daemon. After a crash the old one's goroutines still run beside the new one, so that only
// the store's guards keep them from counting.
func (w *world) restart(crash bool) {
	old := w.daemon
	w.mu.Lock()
	crash = crash || old.frozen
	old.frozen, w.crashIn = crash, 0
	if crash {
		w.open, w.offers = nil, nil
		w.count("crash")
	}
	w.mu.Unlock()
	if crash {
		old.registry.Close()
	} else {
		old.stop()
	}
	synctest.Wait()
	w.start()
	close(old.dead)
	synctest.Wait()
	old.stop()
	close(old.replaced)
}

// request makes a director's call in the background. As a client does, it repeats the call on the next daemon if this one goes.
func (w *world) request(name string, call func(context.Context, *directors.Client) error) {
	w.requests.Go(func() {
		for {
			w.mu.Lock()
			d := w.daemon
			client := d.clients[name]
			w.mu.Unlock()
			if client == nil {
				return
			}
			err := call(d.ctx, client)
			w.mu.Lock()
			gone := d.frozen || d.ctx.Err() != nil
			_, refused := errors.AsType[*run.Error](err)
			w.promise(1, err == nil || gone || refused && !run.HasCode(err, run.Internal), "a request failed: %v", err)
			w.mu.Unlock()
			if err == nil || !gone {
				return
			}
			<-d.replaced
		}
	})
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Fatal(err)
	}
}

// promise and count need the lock.
func (w *world) promise(number int, kept bool, format string, args ...any) {
	if !kept {
		w.failures = append(w.failures, fmt.Sprintf("promise %d: ", number)+fmt.Sprintf(format, args...))
	}
}

func (w *world) count(what string) { w.counts[what]++ }

func (w *world) copiesOf(session, id string) (copies int) {
	for _, other := range w.contexts[session] {
		if other == id {
			copies++
		}
	}
	return copies
}
