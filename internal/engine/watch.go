package engine

import (
	"context"

	"troupe/internal/api"
	"troupe/internal/run"
)

// EntriesPerPage is the most of a transcript that one request gets.
const EntriesPerPage = 200

// Describe adds to each run what it is doing, or whom it waits for.
func (e *Engine) Describe(runs []run.Run) []api.Listed {
	listed := make([]api.Listed, len(runs))
	g := e.newGraph(runs)
	stuck := g.anyUpstream(func(r run.Run) bool { return r.Asking() || r.State == run.Interrupted || e.refusing(r) != nil })
	for i, r := range runs {
		item := &listed[i]
		if item.Run = r; r.State.Ended() {
			continue
		}
		if d := e.driver(r.ID); d != nil {
			item.Activity, item.Model = d.transcript.Shown(), d.model()
		}
		if e.describeWait(item); r.State != run.Queued {
			continue
		}
		for _, id := range r.After {
			// A store that cannot say fails the run itself.
			if dependency, err := g.newest(id); err == nil && dependency.Unfinished() {
				item.WaitsFor = append(item.WaitsFor, dependency.Name())
			}
		}
		if len(item.WaitsFor) > 0 {
			item.NeedsDirector = stuck(r.After)
		}
	}
	return listed
}

// Outage is why a live run's provider is being waited out, or empty.
func (e *Engine) Outage(r run.Run) string {
	if d := e.driver(r.ID); d != nil && r.Kind.HasModel() && r.Phase != run.PhaseMerging {
		if r.Machine != "" {
			return e.providers.Of(d.fingerprintOn(r.Machine), d.model().Provider).Outage()
		}
		return d.throttle().Outage()
	}
	return ""
}

// Logs reads a page of a run's transcript.
func (e *Engine) Logs(ctx context.Context, r run.Run, req api.LogsRequest) (page api.LogsPage, err error) {
	for page.RunID = r.ID; ; {
		progressed, d := e.Progressed.Next(), e.driver(r.ID)
		if req.Earlier {
			page.Entries, err = e.Store.WorkerEntries(r, req.After, EntriesPerPage)
		} else {
			page.Entries, err = e.Store.Entries(r.ID, req.After, EntriesPerPage)
		}
		switch {
		case err != nil || len(page.Entries) > 0 || !req.Follow:
			return page, err
		case e.ctx.Err() != nil:
			return page, api.ErrStopping
		case d == nil:
			return page, nil
		}
		select {
		case <-progressed:
		case <-d.done:
		case <-ctx.Done():
			return page, context.Cause(ctx)
		}
	}
}
