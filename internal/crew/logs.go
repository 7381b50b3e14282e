package crew

import (
	"context"

	"troupe/internal/run"
)

const entriesPerPage = 200

// LogsRequest reads a page of a transcript.
type LogsRequest struct {
	Run string `json:"run"`
	// After is the Seq of the last entry already seen.
	After int64 `json:"after,omitempty"`
	// Earlier takes in the worker's earlier runs.
	Earlier bool `json:"earlier,omitempty"`
	// Follow waits for an entry while the run is live.
	Follow bool `json:"follow,omitempty"`
}

// LogsPage is part of a transcript. One without entries is the last.
type LogsPage struct {
	RunID   string      `json:"runId"`
	Entries []run.Entry `json:"entries"`
}

// Logs reads a run's transcript.
func (cl *Client) Logs(ctx context.Context, req LogsRequest) (LogsPage, error) {
	c := cl.crew
	r, err := cl.Find(req.Run)
	if err != nil {
		return LogsPage{}, err
	}
	page := LogsPage{RunID: r.ID}
	for {
		var progressed <-chan struct{}
		l := c.liveRun(r.ID)
		if l != nil {
			progressed = l.progressed.Next()
		}
		if req.Earlier {
			page.Entries, err = c.store.WorkerEntries(r, req.After, entriesPerPage)
		} else {
			page.Entries, err = c.store.Entries(r.ID, req.After, entriesPerPage)
		}
		switch {
		case err != nil || len(page.Entries) > 0 || !req.Follow:
			return page, err
		case c.ctx.Err() != nil:
			return page, ErrStopping
		case l == nil:
			return page, nil
		}
		select {
		case <-progressed:
		case <-l.done:
		case <-ctx.Done():
			return page, context.Cause(ctx)
		}
	}
}
