package directors

import (
	"context"
	"slices"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// List lists runs, oldest first.
func (cl *Client) List(ctx context.Context, req api.ListRequest) ([]api.Listed, error) {
	e, st := cl.reg.engine, cl.reg.store
	_, _, err := e.Unlanded(ctx, cl.Origin) // so that what the user has merged by hand is not listed
	var runs []run.Run
	if err == nil && req.All {
		runs, err = st.History(cl.Project)
	} else if err == nil {
		runs, err = st.Active()
	}
	listed := cl.describe(slices.DeleteFunc(runs, func(r run.Run) bool {
		return r.Project != cl.Project || !r.Kind.HasModel() && r.Settled() || // a landing that is over is not history
			!req.All && cl.hasLanded(r)
	}))
	if err != nil || !req.Own {
		return listed, err
	}
	own, err := st.ActiveOf(cl.Caller.Director)
	return append(cl.describe(own), cl.orphans(listed)...), err
}

// hasLanded is true of a completed run whose work has landed, though its outcome may be unread.
func (cl *Client) hasLanded(r run.Run) bool {
	if r.State != run.Completed || r.Merge == nil || r.Unlanded != "" {
		return false
	}
	last, _ := cl.reg.store.LastMerge(r.Worker) // in doubt it stays listed
	return last.Run == r.ID && last.State == store.Landed
}

// describe adds why each failed run did.
func (cl *Client) describe(runs []run.Run) []api.Listed {
	listed := cl.reg.engine.Describe(runs)
	for i, l := range listed {
		if l.State != run.Failed {
			continue
		}
		if envelope, _ := cl.reg.store.Envelope(l.ID); envelope.Error != nil { // its state alone still tells
			listed[i].Error = &run.Error{Code: envelope.Error.Code, Message: render.Excerpt(envelope.Error.Message, maxItemText)}
		}
	}
	return listed
}
