package directors

import (
	"context"
	"errors"
	"slices"
	"time"

	"troupe/internal/api"
	"troupe/internal/notify"
	"troupe/internal/run"
)

// WaitAll blocks until none of the shell's runs can get on unaided, or its time runs out, and sums them up.
func (cl *Client) WaitAll(ctx context.Context, req api.WaitAllRequest) (api.WaitedAll, error) {
	var expired <-chan time.Time
	if !req.Until.IsZero() {
		expired = time.After(time.Until(req.Until))
	}
	for late := false; ; {
		changed := cl.reg.engine.Changed.Next()
		// One read gives both the verdict and the summary, or a run could start or end between the two.
		runs, err := cl.reg.store.News(req.Since)
		if err != nil {
			return api.WaitedAll{}, err
		}
		runs = slices.DeleteFunc(runs, func(r run.Run) bool {
			return r.Director != cl.Caller.Director && (req.Here || !cl.isShell() || !run.IsShell(r.Director))
		})
		moving, err := cl.anyMoving(runs, req.Since)
		if err != nil {
			return api.WaitedAll{}, err
		} else if !moving || late {
			return cl.sumUp(ctx, runs, req.Since, moving)
		}
		select {
		case <-changed:
			notify.Rest(ctx, cl.reg.engine.Driven())
		case <-expired:
			late = true
		case <-ctx.Done():
			return api.WaitedAll{}, context.Cause(ctx)
		}
	}
}

func (cl *Client) anyMoving(runs []run.Run, since time.Time) (bool, error) {
	live := slices.DeleteFunc(slices.Clone(runs), func(r run.Run) bool { return r.State.Ended() })
	if len(live) == 0 {
		return false, nil
	}
	if err := cl.checkProgress(live); err != nil && !run.HasCode(err, run.InvalidRequest) { // the summary names interrupted runs
		return false, err
	}
	var refused []run.Run
	for _, l := range cl.reg.engine.Describe(live) {
		if l.Moving() {
			return true, nil
		} else if isRefused(l) {
			refused = append(refused, l.Run)
		}
	}
	// The user may have topped up, so only a refusal since the wait began ends it.
	return len(refused) > 0 && cl.reg.engine.CheckProviders(refused, since) == nil, nil
}

func (cl *Client) sumUp(ctx context.Context, runs []run.Run, since time.Time, expired bool) (w api.WaitedAll, err error) {
	noticeErr := cl.noticeLandings(ctx)
	w.Summary, err = cl.summarize(runs, since, func(run.Run) bool { return true })
	w.Expired = expired
	finished := !slices.ContainsFunc(runs, run.Run.Unfinished)
	for _, r := range runs {
		w.Runs, w.Usage = w.Runs+1, w.Usage.Plus(r.Usage)
		if finished && r.Unread() {
			w.Receipts = append(w.Receipts, r.Receipt())
		}
	}
	return w, errors.Join(noticeErr, err)
}
