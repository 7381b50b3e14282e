package directors

import (
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/run"
)

// Use finds a run by name for the director to act on. missing is the code for a name that means none.
func (cl *Client) Use(name string, missing run.Code) (run.Run, error) {
	r, err := cl.find(name, missing)
	if err != nil {
		return r, err
	}
	owned, err := cl.own(r)
	if err == nil && owned.Director != r.Director {
		err = cl.Recover() // the worker's newest run came with this one, and may be interrupted
	}
	return owned, err
}

// own is the one rule of ownership, however a run is named. The user's shell may act on any run, and anyone on the shell's
// workers. Another model's run is refused while that one is attending to it, and is adopted if that has gone or is parked.
func (cl *Client) own(r run.Run) (run.Run, error) {
	switch {
	case r.Director == cl.Caller.Director || cl.isShell():
		return r, nil
	case r.Kind == run.KindLead:
		return r, run.Errorf(run.InvalidRequest, "run %s is the Lead of `troupe team`, which only the user directs", r.ID)
	case run.IsShell(r.Director):
		return r, nil
	}
	return cl.adopt(r.ID)
}

func (cl *Client) adopt(id string) (run.Run, error) {
	reg := cl.reg
	reg.mu.Lock()
	defer reg.mu.Unlock()
	r, err := reg.store.Run(id)
	attended := slices.ContainsFunc(reg.clients[r.Director], func(other *Client) bool { return !other.Caller.Parked })
	switch {
	case err != nil || r.Director == cl.Caller.Director:
		return r, err
	case attended && !r.Settled():
		return r, run.Errorf(run.InvalidRequest,
			"run %s belongs to another director, which is still connected; leave it to that one, or start your own", r.ID)
	case attended || !run.IsLeased(r.Director): // a Lead's workers wait for it to be resumed
		return r, nil
	}
	if err := reg.store.Adopt(r, cl.Caller.Director); err != nil {
		return r, err
	}
	reg.engine.Changed.Fire()
	r.Director = cl.Caller.Director
	return r, nil
}

// Recover sets going again those of the director's interrupted runs that this client can run as they were started.
func (cl *Client) Recover() error { return cl.reg.engine.Reconcile(cl.Caller) }

// onBehalfOf is a client of a run's director, so that a worker which the user answers keeps that director and its environment.
// If that is not connected, the worker becomes the caller's. It must be detached, which starts the lease if the director has left.
func (cl *Client) onBehalfOf(r run.Run) *Client {
	reg, origin := cl.reg, cl.Origin
	if session, isLead := strings.CutPrefix(r.Director, run.LeadPrefix); isLead && cl.isShell() {
		if lead, err := reg.store.NewestOfSession(session); err == nil && lead.Unfinished() {
			origin.Caller.Director = r.Director // one that is asking or interrupted has no connection, and will return
		}
	}
	reg.mu.Lock()
	if connected := reg.clients[r.Director]; cl.isShell() && len(connected) > 0 {
		origin = connected[0].Origin
	}
	reg.mu.Unlock()
	return reg.Attach(origin.Caller, origin.Project)
}

// orphans are those of the runs that the director could adopt.
func (cl *Client) orphans(listed []api.Listed) (orphans []api.Listed) {
	cl.reg.mu.Lock()
	defer cl.reg.mu.Unlock()
	for _, l := range listed {
		if l.Orphan = run.IsLeased(l.Director) && len(cl.reg.clients[l.Director]) == 0; l.Orphan {
			orphans = append(orphans, l)
		}
	}
	return orphans
}
