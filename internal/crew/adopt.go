package crew

import (
	"context"
	"slices"

	"troupe/internal/run"
)

// Take finds a run for a director to act on. It adopts one whose director has gone or is parked, and refuses
// one that another director is attending to. The shell's runs stay the shell's.
func (cl *Client) Take(name string, missing run.Code) (run.Run, error) {
	r, err := cl.find(name, missing)
	if err != nil || r.Director == cl.Director || !leased(r.Director) {
		return r, err
	}
	if r, err = cl.adopt(r.ID); err != nil || r.State != run.Interrupted {
		return r, err
	}
	return r, cl.Recover()
}

func (cl *Client) adopt(id string) (run.Run, error) {
	c := cl.crew
	c.gate.Lock()
	defer c.gate.Unlock()
	r, err := c.store.Run(id)
	if err != nil || r.Director == cl.Director {
		return r, err
	}
	if slices.ContainsFunc(c.presence.clients[r.Director], func(other *Client) bool { return !other.Parked }) {
		if r.Settled() {
			return r, nil
		}
		return r, run.Errorf(run.InvalidRequest,
			"run %s belongs to another director, which is still connected; leave it to that one, or start your own", r.ID)
	}
	if err := c.store.Adopt(r, cl.Director); err != nil {
		return r, err
	}
	c.changed.Fire()
	r.Director = cl.Director
	return r, nil
}

// Orphans are the project's active runs whose directors have gone, oldest first.
func (cl *Client) Orphans() ([]Listed, error) {
	listed, err := cl.List(ListRequest{})
	c := cl.crew
	c.gate.Lock()
	defer c.gate.Unlock()
	return slices.DeleteFunc(listed, func(l Listed) bool {
		return !leased(l.Director) || len(c.presence.clients[l.Director]) > 0
	}), err
}

// AnswerFor answers a question in its director's stead, so that the worker keeps that director and its
// environment. If the director is not connected, the worker becomes the caller's.
func (cl *Client) AnswerFor(ctx context.Context, req SpawnRequest) (Started, error) {
	c := cl.crew
	asker, err := cl.find(req.Answers, run.InvalidRequest)
	if err != nil {
		return Started{}, err
	}
	c.gate.Lock()
	connected := slices.Clone(c.presence.clients[asker.Director])
	c.gate.Unlock()
	if len(connected) == 0 {
		return cl.Spawn(ctx, req)
	}
	// As a client of its own, it starts the lease if the director leaves meanwhile.
	deputy := c.Attach(connected[0].Caller)
	defer deputy.Detach()
	return deputy.Spawn(ctx, req)
}
