// Package crew schedules runs, sees each to its one envelope, and holds outcomes for their directors.
package crew

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/leash"
	"troupe/internal/merge"
	"troupe/internal/notify"
	"troupe/internal/store"
	"troupe/internal/throttle"
)

// ErrStopping means that the daemon is going away. The client should try again on the next one.
var ErrStopping = errors.New("the daemon is stopping")

// Crew is every run of one TROUPE_HOME.
type Crew struct {
	home    home.Dir
	store   *store.Store
	hosts   *dsh.Pool
	leashes *leash.Manager
	yard    *merge.Yard
	slots   slots
	gitLock gitLock
	// providers are keyed by a run's fingerprint and its provider's name.
	providers throttle.Providers
	// cacheDir is the newest client's, since the daemon's own environment does not tell.
	cacheDir atomic.Pointer[string]

	ctx     context.Context
	stop    context.CancelCauseFunc
	drivers sync.WaitGroup

	// gate makes a look at a run's row and at live one step. It is held across store writes, never across a host call.
	gate     sync.Mutex
	presence presence

	mu   sync.Mutex
	live map[string]*liveRun
	// claims keeps an outcome that one client is showing from the director's other clients.
	claims map[string]*Client

	// changed fires when a run starts, ends or changes state.
	changed notify.Signal
	// stirred fires for what only an overview shows: activity, tokens, and who is connected.
	stirred notify.Signal
}

// New takes over a store. Runs that an earlier daemon left unfinished wait, interrupted, for their directors.
func New(troupeHome home.Dir, st *store.Store, hosts *dsh.Pool, leashes *leash.Manager) (*Crew, error) {
	if err := st.InterruptLive(); err != nil {
		return nil, err
	}
	c := &Crew{
		home: troupeHome, store: st, hosts: hosts, leashes: leashes, yard: merge.NewYard(troupeHome, st),
		live: map[string]*liveRun{}, claims: map[string]*Client{},
	}
	c.ctx, c.stop = context.WithCancelCause(context.Background())
	c.drivers.Go(c.pruneAtTimes)
	return c, c.startLeases()
}

// Close interrupts every live run, and returns once their sessions are closed and their processes gone.
func (c *Crew) Close() {
	c.gate.Lock()
	c.stop(ErrStopping)
	c.gate.Unlock()
	c.drivers.Wait()
	c.gitLock.release()
}

// Busy counts the live runs, and returns a channel that closes when that may have changed.
func (c *Crew) Busy() (int, <-chan struct{}) {
	changed := c.changed.Next()
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.live), changed
}

func (c *Crew) liveRun(id string) *liveRun {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.live[id]
}
