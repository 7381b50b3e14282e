package tools

import (
	"context"
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
)

// landingPatience is how long a call waits for a landing or a drop, which may have to run the checks.
const landingPatience = 15 * time.Second

// AwaitsLanding reports whether a tool begins a landing or a drop, and waits a while for its outcome.
func AwaitsLanding(tool string) bool { return tool == "dsh_land" || tool == "dsh_drop" }

func diff(ctx context.Context, c invocation) (Result, error) {
	page := max(1, arg[int](c, "page"))
	if page > lastPage {
		return Result{}, run.Errorf(run.InvalidRequest, "page is over the limit of %d; name a path, or read the file itself", lastPage)
	}
	d, err := api.Diff.Call(ctx, c.conn, api.DiffRequest{Run: arg[string](c, "runId"), Path: arg[string](c, "path"), Limit: (page + 1) * maxOutcome})
	if err != nil || len(d.Files) == 0 {
		return Plain(Neutral, api.NoChanges), err
	}
	text, err := diffPage(d, page)
	return Plain(Neutral, text), err
}

func drop(ctx context.Context, c invocation) (Result, error) {
	accepted, err := api.Drop.Call(ctx, c.conn, api.DropRequest{RequestID: c.RequestID, Run: arg[string](c, "runId")})
	if err != nil {
		return Result{}, err
	}
	return c.awaitAccepted(ctx, accepted, "still dropping")
}

func land(ctx context.Context, c invocation) (Result, error) {
	only := arg[string](c, "only")
	accepted, err := api.Land.Call(ctx, c.conn, api.LandRequest{RequestID: c.RequestID, Run: only, Only: only != "", Retire: arg[string](c, "retire")})
	if err != nil {
		return Result{}, err
	}
	return c.awaitAccepted(ctx, accepted, "still landing")
}

func (c invocation) awaitAccepted(ctx context.Context, accepted api.Accepted, going string) (Result, error) {
	if accepted.RunID == "" {
		return Plain(Neutral, accepted.Text), nil
	}
	w, err := api.Wait.Call(ctx, c.conn, api.WaitRequest{Run: accepted.RunID, Until: c.within(landingPatience), InTransit: c.InTransit})
	if err != nil || w.Outcome == nil || w.InTransit {
		return Plain(Waiting, going+"; an outcome follows"), err
	}
	return outcomeResult(*w.Outcome, direct(ctx, c.conn, *w.Outcome)), nil
}
