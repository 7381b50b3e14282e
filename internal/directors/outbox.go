package directors

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/merge"
	"troupe/internal/notify"
	"troupe/internal/run"
	"troupe/internal/store"
)

// The outbox is the director's ended runs that are not marked read. An outcome leaves it only when its receipt is acknowledged.

const (
	// maxUnreadBytes bounds one reply. The rest come in the next.
	maxUnreadBytes = 4 << 20
	// outputEntries is how much of a transcript a wait shows when its time runs out.
	outputEntries = 5
)

// Wait blocks until there is an outcome, or a question that the request wants to hear of, or its time runs out.
func (cl *Client) Wait(ctx context.Context, req api.WaitRequest) (api.Waited, error) {
	look := cl.lookAtAll
	if req.Run != "" {
		r, err := cl.Use(req.Run, run.InvalidRequest)
		if err == nil && r.Unlanded != "" {
			_, _, err = cl.reg.engine.Unlanded(ctx, cl.Origin) // the user may have thrown the work away
		}
		if err != nil {
			return api.Waited{}, err
		}
		req.Run, look = r.ID, cl.lookAtOne
	}
	var expired <-chan time.Time
	if !req.Until.IsZero() {
		expired = time.After(time.Until(req.Until))
	}
	for began := time.Now(); ; {
		changed := cl.reg.engine.Changed.Next()
		w, err := look(req)
		if err != nil || len(w.Going) == 0 || len(w.Questions) > 0 {
			return w, err
		}
		if err := cl.checkProgress(w.Going); err != nil {
			return w, err
		}
		if err := cl.reg.engine.CheckProviders(w.Going, began); err != nil {
			return w, err
		}
		select {
		case <-changed:
			notify.Rest(ctx, len(w.Going))
		case <-expired:
			w.Output, err = cl.reg.store.LastOutput(w.Going[0].ID, outputEntries)
			return w, err
		case <-ctx.Done():
			return w, context.Cause(ctx)
		}
	}
}

// lookAtOne has the run's outcome once it has ended, and until then the questions that should not wait for that.
func (cl *Client) lookAtOne(req api.WaitRequest) (w api.Waited, _ error) {
	r, err := cl.reg.store.Run(req.Run)
	if err != nil {
		return w, err
	} else if r.State.Ended() {
		return cl.found(r, req)
	}
	var asking []run.Run
	if req.OnQuestion {
		if asking, _, err = cl.claim(run.Run.Asking, req.InTransit, math.MaxInt); err != nil {
			return w, err
		}
	}
	if req.OnBlocked && len(asking) == 0 && r.Phase == run.PhaseBlocked {
		_, err = cl.reg.engine.Upstream(r.After, func(dependency run.Run) bool {
			if dependency.Asking() && !slices.Contains(req.InTransit, dependency.Receipt()) {
				asking = append(asking, dependency)
			}
			return false
		})
	}
	if w.Going = []run.Run{r}; err == nil {
		w.Questions, err = cl.outcomes(asking)
	}
	return w, err
}

// lookAtAll has the director's oldest unread outcome, or else the runs to wait for. If none can get on, an open question is shown again.
func (cl *Client) lookAtAll(req api.WaitRequest) (api.Waited, error) {
	next, active, err := cl.claim(run.Run.Unread, req.InTransit, 1)
	if err != nil {
		return api.Waited{}, err
	} else if len(next) > 0 {
		return cl.found(next[0], req)
	}
	var going, asking []run.Run
	moving := false
	for _, l := range cl.reg.engine.Describe(active) {
		switch {
		case !l.State.Ended():
			going, moving = append(going, l.Run), moving || !l.NeedsDirector && l.State != run.Interrupted
		case l.Unread() && !req.SkipInTransit && slices.Contains(req.InTransit, l.Receipt()):
			return cl.found(l.Run, req)
		case l.Asking() && l.Read:
			asking = append(asking, l.Run)
		}
	}
	if !moving && len(asking) > 0 {
		return cl.found(asking[0], api.WaitRequest{})
	}
	return api.Waited{Going: going}, nil
}

func (cl *Client) found(r run.Run, req api.WaitRequest) (api.Waited, error) {
	envelope, err := cl.envelope(r)
	return api.Waited{Outcome: &api.Outcome{Run: r, Envelope: envelope}, InTransit: slices.Contains(req.InTransit, r.Receipt())}, err
}

// envelope is how a run ended, put right if its work has been dropped since.
func (cl *Client) envelope(r run.Run) (run.Envelope, error) {
	envelope, err := cl.reg.store.Envelope(r.ID)
	if err != nil || r.Merge == nil {
		return envelope, err
	}
	merges, err := cl.reg.store.MergesOf(r.Worker)
	for _, m := range merges {
		if m.Run != r.ID || m.State != store.Dropped {
			continue
		}
		why := ""
		if m.DroppedAs != "" {
			why = ", as " + m.DroppedAs
		}
		envelope.Merge, envelope.Kept = nil, ""
		where := "the work is kept as " + merge.KeptRef("dropped", m.Name, m.Commit)
		if m.Gone {
			where = "the repository no longer has its commits, as after a new clone, so its files are only in " + r.Worktree
			if _, err := os.Stat(r.Worktree); err != nil {
				where = "the repository no longer has its commits, as after a new clone, so they are only in the old one; a resume does the work again"
			}
		}
		envelope.Notes = append(envelope.Notes, fmt.Sprintf("dropped%s; %s", why, where))
	}
	return envelope, err
}

// checkProgress explains why waiting for these runs would never end.
func (cl *Client) checkProgress(going []run.Run) error {
	for _, r := range going {
		if err := cl.reg.engine.SaveUnsaved(r.ID); err != nil { // the user may have made room just now
			return err
		}
	}
	if slices.ContainsFunc(going, func(r run.Run) bool { return r.State != run.Interrupted }) {
		return nil
	}
	if env, err := cl.reg.engine.Environment(cl.Caller, cl.Project); err == nil && env.Fingerprint() == "" {
		return dsh.ErrNotInstalled // an upgrade has moved the pin
	}
	return run.Errorf(run.InvalidRequest, "run %s was interrupted, and goes on by itself only when its director returns "+
		"with the same DSH and provider settings; retry it, resume it or kill it", going[0].ID)
}

// claim takes, in the order that they ended, up to limit of the unread runs that are neither in transit nor claimed by another client.
// It reads the director's active runs under the lock, or another client could read one and leave in between.
func (cl *Client) claim(wanted func(run.Run) bool, inTransit []run.Receipt, limit int) (claimed, active []run.Run, err error) {
	cl.reg.mu.Lock()
	defer cl.reg.mu.Unlock()
	active, err = cl.reg.store.ActiveOf(cl.Caller.Director)
	// A Lead is waited for only by name, or a script would take its outcome for that of the worker that it had spawned.
	active = slices.DeleteFunc(active, func(r run.Run) bool { return r.Kind == run.KindLead })
	for _, r := range slices.SortedStableFunc(slices.Values(active), func(a, b run.Run) int { return a.Ended.Compare(b.Ended) }) {
		claimant := cl.reg.claims[r.Receipt()]
		if !r.Unread() || !wanted(r) || len(claimed) == limit || claimant != nil && claimant != cl || slices.Contains(inTransit, r.Receipt()) {
			continue
		}
		if claimed = append(claimed, r); cl.isShell() {
			cl.reg.claims[r.Receipt()] = cl
		}
	}
	return claimed, active, err
}

func (cl *Client) outcomes(ended []run.Run) (outcomes []api.Outcome, _ error) {
	for size := 0; len(outcomes) < len(ended) && size < maxUnreadBytes; {
		r := ended[len(outcomes)]
		envelope, err := cl.envelope(r)
		if err != nil {
			return nil, err
		}
		outcomes, size = append(outcomes, api.Outcome{Run: r, Envelope: envelope}), size+len(envelope.Body())
	}
	return outcomes, nil
}

// Unread is the director's outbox, but for the outcomes in transit.
func (cl *Client) Unread(_ context.Context, inTransit []run.Receipt) ([]api.Outcome, error) {
	unread, _, err := cl.claim(run.Run.Unread, inTransit, math.MaxInt)
	if err != nil {
		return nil, err
	}
	return cl.outcomes(unread)
}

// Acknowledge records that the director has read these outcomes.
func (cl *Client) Acknowledge(_ context.Context, receipts []run.Receipt) (api.None, error) {
	reg := cl.reg
	if err := reg.store.MarkRead(cl.Caller.Director, receipts); err != nil {
		return api.None{}, err
	}
	reg.engine.Changed.Fire()
	return api.None{}, nil
}
