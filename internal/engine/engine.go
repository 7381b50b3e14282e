// Package engine admits runs, and drives each through its phases to its one envelope.
package engine

import (
	"context"
	"slices"
	"sync"

	"troupe/internal/agent"
	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/notify"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/throttle"
)

// Environment is what the daemon's own machine has for one caller's runs in one project.
type Environment interface {
	// Config is the settings as they were when the environment was made.
	Config() config.Config
	// SettingsFile is where the user's are, for a message that names one.
	SettingsFile() string
	// Fingerprint is the same for environments with the same DSH and provider accounts. It is empty if there is no DSH yet.
	Fingerprint() string
	// Redact masks every secret in a text, and MaskKeys the provider keys alone.
	Redact(text string) string
	MaskKeys(text string) string
	Checkout(ctx context.Context) (merge.Checkout, error)
	// Place fills in a new run's directories and model, or refuses one that could not start. It returns its host's pid, for the user.
	Place(ctx context.Context, r *run.Run, hints api.ModelHints) (pid int, _ error)
	// Node is where a run's work is done.
	Node(r run.Run) node.Node
	// Offer asks other machines for a slot, and does not wait. With a machine, only that one may take it; with pinned, only until it is gone.
	Offer(r run.Run, machine string, pinned bool) node.Offer
}

// Options tie an engine to the rest of the daemon.
type Options struct {
	Store *store.Store
	// Environment reads the settings afresh. Despite an error, and for the zero caller, it gives one that can use git and end a run.
	Environment func(caller api.Caller, project string) (Environment, error)
	// LeadRole gives an attempt of a Lead its role.
	LeadRole func(ctx context.Context, lead Lead) agent.Role
}

// Lead is an attempt of a Lead, as its role sees it.
type Lead struct {
	Run         run.Run
	Caller      api.Caller
	Environment Environment
	Transcript  *agent.Transcript
}

// Engine is every live run of one TROUPE_HOME.
type Engine struct {
	Options
	queues  *merge.Queues
	slots   slots
	endings endings
	// providers are keyed by a run's fingerprint and its provider's name.
	providers throttle.Providers

	ctx     context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	// admitMu makes reading a run's row and its driver atomic. It is held across store writes, never across a node's call.
	admitMu sync.Mutex
	mu      sync.Mutex
	drivers map[string]*driver

	// Changed fires when a run starts, ends, changes phase or owner, or is read. Take its channel before looking.
	Changed notify.Signal
	// Progressed fires when a run's transcript grows, or its activity changes.
	Progressed notify.Signal
}

// New takes over a store. Runs that an earlier daemon left live wait, interrupted, for their directors.
func New(o Options) (*Engine, error) {
	e := &Engine{Options: o, queues: &merge.Queues{Store: o.Store}, drivers: map[string]*driver{}}
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	return e, e.Reconcile(api.Caller{})
}

// Close ends every attempt, and returns once their sessions are closed and their processes gone.
func (e *Engine) Close() {
	e.admitMu.Lock()
	e.stop(api.ErrStopping)
	e.admitMu.Unlock()
	e.running.Wait()
}

// Context ends, with api.ErrStopping as its cause, when the engine closes.
func (e *Engine) Context() context.Context { return e.ctx }

// Driven counts the runs that have a driver.
func (e *Engine) Driven() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.drivers)
}

func (e *Engine) driver(id string) *driver {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.drivers[id]
}

// locked calls f with admitMu held, unless the engine is closing.
func (e *Engine) locked(f func() error) error {
	e.admitMu.Lock()
	defer e.admitMu.Unlock()
	if e.ctx.Err() != nil {
		return api.ErrStopping
	}
	return f()
}

// Reconcile compares the store's live runs with the drivers, and is all of crash recovery. A run without a driver is interrupted.
// It gets its next attempt if caller is its director, and has the DSH and provider settings that it started with.
func (e *Engine) Reconcile(caller api.Caller) error {
	return e.locked(func() error {
		// Each connection comes through here, and nearly always every run has its driver.
		ids, err := e.Store.LiveIDs()
		if err != nil || !slices.ContainsFunc(ids, func(r store.LiveID) bool { return r.Interrupted || e.driver(r.ID) == nil }) {
			return err
		}
		live, err := e.Store.Live()
		for i := 0; i < len(live) && err == nil; i++ {
			err = e.reconcile(live[i], caller)
		}
		return err
	})
}

func (e *Engine) reconcile(r run.Run, caller api.Caller) error {
	if r.State != run.Interrupted {
		if e.driver(r.ID) != nil {
			return nil
		}
		defer e.Changed.Fire()
		return ignoreStale(e.Store.Interrupt(r.Current())) // it may have ended since it was read
	}
	if r.Director != caller.Director {
		return nil
	}
	// Settings that cannot be read leave the run interrupted, and the next spawn reports them.
	if env, err := e.Environment(caller, r.Project); err == nil && (!r.Kind.HasModel() || env.Fingerprint() == r.Fingerprint) {
		return e.restart(r, caller, env, nil)
	}
	return nil
}

// restart gives an interrupted run its next attempt. With a reason to stop, that only commits its work and ends it. It needs admitMu.
func (e *Engine) restart(r run.Run, caller api.Caller, env Environment, stop error) error {
	task, err := e.Store.Task(r.ID)
	if err != nil {
		return err
	}
	d := e.newDriver(task, caller, env)
	if d.progress, err = e.Store.Progress(r.ID); err == nil {
		err = d.restoreSteers(r)
	}
	if err == nil {
		d.Run, err = e.Store.Restart(r.Current(), true)
	}
	if err != nil {
		d.release()
		return err
	}
	if d.restoreRefusal(); stop != nil {
		d.stop(stop)
	} else if d.Phase == run.PhaseQueued {
		d.requestSlot() // here, so that runs keep their order
	}
	e.start(d)
	return nil
}

// start sets a driver going. It needs admitMu.
func (e *Engine) start(d *driver) {
	id, session := d.ID, d.Session
	d.admitted = d.Run
	d.attempt.Store(int64(d.Attempt))
	e.mu.Lock()
	e.drivers[id] = d
	e.mu.Unlock()
	e.Changed.Fire()
	e.running.Go(func() {
		d.drive()
		d.release()
		e.mu.Lock()
		delete(e.drivers, id)
		e.mu.Unlock()
		close(d.done)
		e.endings.fire(session)
		e.Changed.Fire()
	})
}
