// Package hosted keeps the Leads of `troupe team` in the daemon, each in a DSH process of its own.
package hosted

import (
	"context"
	"strings"
	"sync"

	"troupe/internal/crew"
	"troupe/internal/notify"
)

// The states of a Lead. Any but Running can be resumed, and so can one that was Running under an earlier daemon.
const (
	Running   = "running"
	Completed = "completed"
	Paused    = "paused"
	Stopped   = "stopped"
	Failed    = "failed"
)

// Leads is every hosted Lead of one TROUPE_HOME. A project has at most one that is live.
type Leads struct {
	crew    *crew.Crew
	ctx     context.Context
	stop    context.CancelCauseFunc
	drivers sync.WaitGroup
	// turns has a mutex for each project, held by whoever may give its Lead a driver, also while a host boots.
	turns sync.Map
	// berths has the names of the hosts that Leads are in.
	berths sync.Map

	// gate makes a look at a Lead's row and at live one step.
	gate sync.Mutex
	live map[string]*lead

	changed notify.Signal
}

// New starts with no live Lead.
func New(c *crew.Crew) *Leads {
	ls := &Leads{crew: c, live: map[string]*lead{}}
	ls.ctx, ls.stop = context.WithCancelCause(context.Background())
	return ls
}

// Close interrupts every Lead, and returns once their sessions are closed.
func (ls *Leads) Close() {
	ls.gate.Lock()
	ls.stop(crew.ErrStopping)
	ls.gate.Unlock()
	ls.drivers.Wait()
}

func (ls *Leads) turnOf(cl *crew.Client) *sync.Mutex {
	turn, _ := ls.turns.LoadOrStore(cl.Project(), &sync.Mutex{})
	return turn.(*sync.Mutex)
}

func (ls *Leads) takeTurn(cl *crew.Client) (giveBack func()) {
	turn := ls.turnOf(cl)
	turn.Lock()
	return turn.Unlock
}

func (ls *Leads) liveIn(project string) *lead {
	ls.gate.Lock()
	defer ls.gate.Unlock()
	return ls.live[project]
}

// start gives a Lead its driver. The caller holds gate.
func (ls *Leads) start(l *lead, stage *stage) {
	ls.live[l.row.Project] = l
	ls.changed.Fire()
	ls.drivers.Go(func() {
		defer close(l.done)
		l.drive(stage)
	})
}

// Recover sets going again the project's Lead, if an earlier daemon left it running and this shell can run it as it was.
func (ls *Leads) Recover(cl *crew.Client) {
	if !cl.IsShell() || !ls.turnOf(cl).TryLock() {
		return
	}
	defer ls.turnOf(cl).Unlock()
	ls.gate.Lock()
	defer ls.gate.Unlock()
	row, err := cl.Store().NewestLead(cl.Project())
	if err != nil || row.State != Running || ls.live[row.Project] != nil || ls.ctx.Err() != nil {
		return
	}
	place, err := cl.Place()
	if err == nil && cl.CanRecover(place, row.Fingerprint) {
		ls.start(ls.newLead(cl.Caller, row), nil)
	}
}

// Busy counts the live Leads, and returns a channel that closes when that may have changed.
func (ls *Leads) Busy() (int, <-chan struct{}) {
	changed := ls.changed.Next()
	ls.gate.Lock()
	defer ls.gate.Unlock()
	return len(ls.live), changed
}

const sessionPrefix = "session-"

// spender is the name under which a session's tokens are counted.
func spender(session string) string { return strings.TrimPrefix(session, sessionPrefix) }
