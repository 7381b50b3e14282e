// Package directors knows who is connected, whose each run is, and which outcomes each director has yet to read.
package directors

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"troupe/internal/api"
	"troupe/internal/awake"
	"troupe/internal/engine"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Registry is the directors of one TROUPE_HOME.
type Registry struct {
	engine *engine.Engine
	store  *store.Store
	// lease gives the setting of that name.
	lease func() time.Duration

	// mu makes a director's arrival, the end of its lease and the adoption of its runs happen one after the other.
	mu      sync.Mutex
	clients map[string][]*Client
	// leases has, for each director that is away from live runs, what cancels the end of its lease.
	leases map[string]*func()
	// claims keeps an outcome that one of the shell's commands is showing from its others. A model has one client, which tracks what is in transit.
	claims map[run.Receipt]*Client
}

// New counts every director with a live run as away, until it connects to this daemon.
func New(e *engine.Engine, lease func() time.Duration) (*Registry, error) {
	reg := &Registry{
		engine: e, store: e.Store, lease: lease,
		clients: map[string][]*Client{}, leases: map[string]*func(){}, claims: map[run.Receipt]*Client{},
	}
	reg.mu.Lock()
	defer reg.mu.Unlock()
	absences, err := reg.store.Absences()
	if err != nil {
		return nil, err
	}
	live, err := reg.store.Live()
	for _, r := range live {
		if run.IsLeased(r.Director) && !slices.ContainsFunc(absences, func(a store.Absence) bool { return a.Director == r.Director }) {
			absences = append(absences, reg.saveAbsence(r.Director))
		}
	}
	for _, a := range absences {
		reg.startLease(a)
	}
	return reg, err
}

// Client is one connection of a director, which may have several at once.
type Client struct {
	engine.Origin
	reg *Registry
}

// Attach admits a caller in its project. It must Detach.
func (reg *Registry) Attach(caller api.Caller, project string) *Client {
	caller.Director = cmp.Or(caller.Director, run.ShellOf(project))
	cl := &Client{Origin: engine.Origin{Caller: caller, Project: project}, reg: reg}
	if !cl.isShell() {
		reg.mu.Lock()
		defer reg.mu.Unlock()
		reg.clients[caller.Director] = append(reg.clients[caller.Director], cl)
		reg.endLease(caller.Director)
		reg.engine.Progressed.Fire() // an overview shows who is connected
	}
	return cl
}

func (cl *Client) isShell() bool { return run.IsShell(cl.Caller.Director) }

// Detach hands back the outcomes that the client took and did not acknowledge. A director's last starts its lease.
func (cl *Client) Detach() {
	reg, director := cl.reg, cl.Caller.Director
	defer reg.engine.Changed.Fire()
	reg.mu.Lock()
	defer reg.mu.Unlock()
	maps.DeleteFunc(reg.claims, func(_ run.Receipt, claimant *Client) bool { return claimant == cl })
	if reg.clients[director] = slices.DeleteFunc(reg.clients[director], func(other *Client) bool { return other == cl }); len(reg.clients[director]) > 0 {
		return
	}
	delete(reg.clients, director)
	if !run.IsLeased(director) || reg.engine.Context().Err() != nil {
		return
	}
	if live, err := reg.store.LiveOf(director); err != nil || len(live) > 0 {
		reg.startLease(reg.saveAbsence(director))
	}
}

// Connected are the directors that are models, and are there.
func (reg *Registry) Connected() (directors []api.Director) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for name, clients := range reg.clients {
		for _, cl := range clients {
			directors = append(directors, api.Director{Project: cl.Project, Name: name})
		}
	}
	slices.SortFunc(directors, api.Director.Compare)
	return slices.Compact(directors)
}

// saveAbsence lets a lease run from now, whichever daemon is up. A broken store must not leave runs spending for ever.
func (reg *Registry) saveAbsence(director string) store.Absence {
	a := store.Absence{Director: director, Since: time.Now()}
	if err := reg.store.SaveAbsence(a); err != nil {
		slog.Error("record an absence", "director", director, "error", err)
	}
	return a
}

// startLease needs mu. A lease that ran out while there was no daemon ends before its director can connect.
func (reg *Registry) startLease(a store.Absence) {
	length, cancel := reg.lease(), new(func())
	reg.leases[a.Director] = cancel
	left := time.Until(a.Since.Add(length))
	*cancel = awake.AfterFunc(left, func() {
		reg.mu.Lock()
		defer reg.mu.Unlock()
		if reg.leases[a.Director] == cancel {
			reg.expire(a.Director, length)
		}
	})
	if left <= 0 {
		reg.expire(a.Director, length)
	}
}

// expire needs mu.
func (reg *Registry) expire(director string, length time.Duration) {
	live, err := reg.store.LiveOf(director)
	if err == nil {
		err = reg.engine.Stop(live, run.Errorf(run.OwnerGone, "its director stayed away for longer than the lease of %s; retry it to go on", length))
	}
	if err != nil {
		slog.Error("end a lease", "director", director, "error", err)
	} else if len(live) == 0 {
		reg.endLease(director) // otherwise the absence stays, in case the daemon dies before those runs have ended
	}
}

// endLease needs mu.
func (reg *Registry) endLease(director string) {
	if cancel := reg.leases[director]; cancel != nil {
		(*cancel)()
		delete(reg.leases, director)
		if err := reg.store.DeleteAbsence(director); err != nil {
			slog.Error("forget an absence", "director", director, "error", err)
		}
	}
}

// Close stops the leases. They go on under the next daemon.
func (reg *Registry) Close() {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, cancel := range reg.leases {
		(*cancel)()
	}
	clear(reg.leases)
}
