package crew

import (
	"slices"

	"troupe/internal/run"
)

// ListRequest lists the project's runs that are live, asking, unread or not yet landed, or with All its whole history.
type ListRequest struct {
	All bool `json:"all,omitempty"`
}

// Listed is a run and what it is doing.
type Listed struct {
	run.Run
	Activity string `json:"activity,omitempty"`
	// WaitsFor names the workers that must complete first. Blocked is set if that takes the director.
	WaitsFor []string `json:"waitsFor,omitempty"`
	Blocked  bool     `json:"blocked,omitempty"`
}

// List lists runs, oldest first.
func (cl *Client) List(req ListRequest) ([]Listed, error) {
	c := cl.crew
	cl.noticeLanded(c.ctx)
	query := c.store.Active
	if req.All {
		query = func() ([]run.Run, error) { return c.store.History(cl.project) }
	}
	runs, err := query()
	if err != nil {
		return nil, err
	}
	listed := []Listed{}
	for _, r := range slices.DeleteFunc(runs, func(r run.Run) bool { return r.Project != cl.project }) {
		listed = append(listed, c.describe(r))
	}
	return listed, nil
}

func (c *Crew) describe(r run.Run) Listed {
	item := Listed{Run: r}
	if l := c.liveRun(r.ID); l != nil && !r.State.Ended() {
		item.Activity = l.status().activity
	}
	if r.State == run.Queued {
		c.describeWait(&item)
	}
	return item
}
