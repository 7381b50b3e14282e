package crew

import (
	"context"
	"errors"
	"slices"
	"time"

	"troupe/internal/run"
	"troupe/internal/store"
)

// WaitRequest waits for a run's outcome, or without Run for the director's next.
type WaitRequest struct {
	Run string `json:"run,omitempty"`
	// Limit is how long to wait; nil is for ever, and zero only looks.
	Limit *time.Duration `json:"limit,omitempty"`
}

// Outcome is an ended run and its envelope.
type Outcome struct {
	Run      run.Run      `json:"run"`
	Envelope run.Envelope `json:"envelope"`
}

// Waited is an outcome, or else the runs that are still going. With neither, there is nothing to wait for.
type Waited struct {
	Outcome *Outcome  `json:"outcome,omitempty"`
	Going   []run.Run `json:"going,omitempty"`
}

// Wait blocks until there is an outcome. That stays unread until the client acknowledges it.
func (cl *Client) Wait(ctx context.Context, req WaitRequest) (Waited, error) {
	c := cl.crew
	look := cl.next
	if req.Run != "" {
		r, err := cl.Find(req.Run)
		if err != nil {
			return Waited{}, err
		}
		look = func() (Waited, error) { return cl.Look(r.ID) }
	}
	var expired <-chan time.Time
	if req.Limit != nil {
		expired = time.After(*req.Limit)
	}
	for {
		changed := c.changed.Next()
		waited, err := look()
		if err != nil || len(waited.Going) == 0 {
			return waited, err
		}
		if err := cl.CheckProgress(waited.Going); err != nil {
			return waited, err
		}
		select {
		case <-changed:
		case <-expired:
			return waited, nil
		case <-ctx.Done():
			return waited, context.Cause(ctx)
		}
	}
}

// Look is a run's outcome, or else the run as it is going.
func (cl *Client) Look(id string) (Waited, error) {
	c := cl.crew
	r, err := c.store.Run(id)
	if err != nil || !r.State.Ended() {
		return Waited{Going: []run.Run{r}}, err
	}
	return c.outcomeOf(r)
}

func (c *Crew) outcomeOf(r run.Run) (Waited, error) {
	envelope, err := c.store.Envelope(r.ID)
	return Waited{Outcome: &Outcome{Run: r, Envelope: envelope}}, err
}

// next claims the director's oldest unread outcome. Failing that, an open question is shown again.
func (cl *Client) next() (Waited, error) {
	c := cl.crew
	c.gate.Lock()
	defer c.gate.Unlock()
	active, err := c.store.ActiveOf(cl.Director)
	if err != nil {
		return Waited{}, err
	}
	slices.SortStableFunc(active, func(a, b run.Run) int { return a.Ended.Compare(b.Ended) })
	for _, r := range active {
		if r.State.Ended() && !r.Read && cl.claim(r.ID) {
			return c.outcomeOf(r)
		}
	}
	if i := slices.IndexFunc(active, func(r run.Run) bool { return r.Asking() && r.Read }); i >= 0 {
		return c.outcomeOf(active[i])
	}
	return Waited{Going: slices.DeleteFunc(active, func(r run.Run) bool { return r.State.Ended() })}, nil
}

func (cl *Client) claim(id string) bool {
	c := cl.crew
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.claims[id] != nil {
		return false
	}
	c.claims[id] = cl
	return true
}

// CheckProgress explains why waiting for these runs would never end.
func (cl *Client) CheckProgress(going []run.Run) error {
	c := cl.crew
	for _, r := range going {
		l := c.liveRun(r.ID)
		if l == nil || l.status().unsaved == nil {
			continue
		}
		// The user may have made room just now.
		if err := c.end(r.ID, *l.status().unsaved); err != nil && !errors.Is(err, store.ErrStale) {
			return run.Errorf(run.Internal, "run %s has ended, and its outcome is held until it can be stored: %v", r.ID, err)
		}
	}
	if slices.ContainsFunc(going, func(r run.Run) bool { return r.State != run.Interrupted }) {
		return nil
	}
	return run.Errorf(run.InvalidRequest, "run %s was interrupted, and goes on by itself only when its director returns "+
		"with the same DSH and provider settings; resume it or kill it", going[0].ID)
}

// Acknowledge records that the director has read these runs' outcomes.
func (cl *Client) Acknowledge(ids []string) error {
	c := cl.crew
	c.gate.Lock()
	defer c.gate.Unlock()
	if err := c.store.MarkRead(cl.Director, ids); err != nil {
		return err
	}
	c.mu.Lock()
	for _, id := range ids {
		if c.claims[id] == cl {
			delete(c.claims, id)
		}
	}
	c.mu.Unlock()
	c.changed.Fire()
	return nil
}
