package directors

import (
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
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

// own is the one rule of ownership, however a run is named. A settled run stands for its worker, which may have gone on.
func (cl *Client) own(r run.Run) (run.Run, error) {
	if !r.Settled() || cl.isShell() {
		return cl.ownRun(r)
	}
	active, err := cl.reg.store.Active()
	if err != nil {
		return r, err
	}
	for _, other := range active {
		if other.Session != r.Session {
			continue
		}
		if _, err := cl.ownRun(other); err != nil {
			return r, err
		}
	}
	return cl.ownRun(r)
}

// ownRun lets the user's shell act on any run, and anyone on the shell's workers. Another model's run is refused while
// that one is attending to it, and is adopted if that has gone or is parked.
func (cl *Client) ownRun(r run.Run) (run.Run, error) {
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
	attended := reg.attends(r.Director) && !run.IsSubAgent(r.Director, cl.Caller.Director)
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

// attends reports whether a director is connected and not parked. It needs mu.
func (reg *Registry) attends(director string) bool {
	return slices.ContainsFunc(reg.clients[director], func(cl *Client) bool { return !cl.Caller.Parked })
}

// mayLand keeps a model whose work has come to share another's integration branch from landing a connected model's work with it.
func (cl *Client) mayLand(b store.Integration) error {
	if cl.isShell() || b.ID == merge.IntegrationOf(b.Project, cl.Caller.Director, b.Onto, b.ID) {
		return nil
	}
	cl.reg.mu.Lock()
	defer cl.reg.mu.Unlock()
	for _, m := range b.Merges {
		r, err := cl.reg.store.Run(m.Run)
		if err != nil {
			return err
		} else if r.Director != cl.Caller.Director && !run.IsShell(r.Director) && cl.reg.attends(r.Director) {
			return run.Errorf(run.LandRefused, "%s also has the work of %s, whose director is still connected; "+
				"leave the landing to that one, or tell the user to run `troupe land %s`", b.Branch, m.Name, run.ShortID(m.Run))
		}
	}
	return nil
}

// withOwnBranch has a worker that is resumed with no work waiting merge into its new director's integration branch.
func (cl *Client) withOwnBranch(previous run.Run) (run.Run, error) {
	if previous.Merge == nil || previous.Unfinished() || previous.Director == cl.Caller.Director || cl.isShell() {
		return previous, nil
	}
	last, err := cl.reg.store.LastMerge(previous.Worker)
	if last.State != store.Waiting {
		spec := *previous.Merge
		spec.Integration = merge.IntegrationOf(previous.Project, cl.Caller.Director, spec.Onto, spec.Integration)
		previous.Merge = &spec
	}
	return previous, err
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
