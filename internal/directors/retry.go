package directors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"troupe/internal/api"
	"troupe/internal/engine"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// retry is one request to pick up failed runs.
type retry struct {
	*Client
	req   api.RetryRequest
	batch *engine.Batch
	// failures are the project's workers whose last run failed or stays interrupted, unless their task was given up or started afresh.
	failures []failure
	// drafts has each worker's new run, and refusals why a worker has none.
	drafts   map[string]run.Run
	refusals map[string]error
	// asked are the workers that the request names, as opposed to those that come with them.
	asked     map[string]bool
	directors []*Client
	// holders are the runs that have a label, or will once the drafts are admitted.
	holders map[heldLabel]run.Run
}

type heldLabel struct{ director, label string }

type failure struct {
	run.Run
	code run.Code
}

// Retry admits, in one transaction, a new run for each failed one that can go on.
func (cl *Client) Retry(ctx context.Context, req api.RetryRequest) (retried api.Retried, err error) {
	switch {
	case req.RequestID == "":
		return retried, errNoRequestID
	case len(req.After) > 0:
		return retried, run.Errorf(run.InvalidRequest, "a retry waits for what the run waited for; leave out `after`, or give a task")
	}
	if retried.Started, err = cl.retriedBy(req.RequestID); err != nil || len(retried.Started) > 0 {
		return retried, err
	}
	t := &retry{
		Client: cl, req: req, batch: cl.reg.engine.NewBatch(),
		drafts: map[string]run.Run{}, refusals: map[string]error{}, asked: map[string]bool{},
	}
	defer t.close()
	if t.failures, err = cl.failures(); err != nil {
		return retried, err
	}
	if t.holders, err = cl.labelHolders(); err != nil {
		return retried, err
	}
	if req.Run != "" {
		err = t.addNamed(ctx)
	} else {
		retried.Left = t.addRecent(ctx)
	}
	if err != nil {
		return retried, err
	}
	var refusal error
	for _, f := range t.failures {
		if err := t.refusals[f.Worker]; err != nil {
			retried.Left, refusal = append(retried.Left, fmt.Sprintf("%s: %v", f.Name(), err)), cmp.Or(refusal, fmt.Errorf("%s: %w", f.Name(), err))
		}
	}
	if len(t.drafts) == 0 {
		if req.Run == "" {
			retried.Left = append(retried.Left, t.elsewhere(ctx)...)
		}
		return retried, refusal
	}
	retried.Started, err = t.batch.Admit(ctx)
	return retried, err
}

func (t *retry) close() {
	t.batch.Close()
	for _, director := range t.directors {
		director.Detach()
	}
	if !t.isShell() {
		_ = t.Recover() // as after a spawn
	}
}

func retryID(request string, index int) string { return fmt.Sprintf("%s/%d", request, index) }

// retriedBy are the runs that a request has already made.
func (cl *Client) retriedBy(request string) ([]api.Started, error) {
	for all := []api.Started{}; ; {
		started, err := cl.reg.engine.StartedBy(retryID(request, len(all)))
		if errors.Is(err, store.ErrNotFound) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, started)
	}
}

// failures are oldest first. A worker is given up by a drop, and started afresh by a later one with its label.
func (cl *Client) failures() (failures []failure, _ error) {
	history, err := cl.reg.store.History(cl.Project)
	dropped, labels := map[string]bool{}, map[[2]string]bool{}
	for _, r := range slices.Backward(history) {
		label := [2]string{r.Director, r.Label}
		if r.Kind == run.KindWorker && r.State == run.Interrupted && r.Director == cl.Caller.Director {
			failures = append(failures, failure{Run: r}) // with the settings that it started with, it would have gone on by now
		} else if r.Kind == run.KindWorker && r.State == run.Failed && r.Next == "" && !dropped[r.ID] && !labels[label] {
			envelope, err := cl.reg.store.Envelope(r.ID)
			if err != nil {
				return nil, err
			}
			failures = append(failures, failure{r, envelope.Error.Code})
		}
		dropped[r.Drop], labels[label] = dropped[r.Drop] || r.State == run.Completed, r.Label != ""
	}
	slices.Reverse(failures)
	return failures, err
}

// addNamed takes one worker. If that has gone on since it failed, the runs that it brought down are still to be retried.
func (t *retry) addNamed(ctx context.Context) error {
	named, err := t.find(t.req.Run, run.InvalidRequest)
	if err != nil {
		return err
	}
	newest, err := t.reg.store.NewestOfSession(named.Session)
	if err != nil {
		return err
	}
	t.asked[newest.Worker] = true
	needless := whyNotRetried(newest)
	if needless == nil {
		if err := t.add(ctx, newest); err != nil {
			return err
		}
	}
	if t.addDependents(ctx); len(t.drafts)+len(t.refusals) == 0 {
		return needless
	}
	return nil
}

func whyNotRetried(r run.Run) error {
	var why string
	switch {
	case r.Kind == run.KindLead:
		why = "is a Lead; `troupe team --resume` goes on with it"
	case !r.Kind.HasModel():
		why = fmt.Sprintf("is troupe's own work; ask for the %s again", r.Kind)
	case r.Held:
		why = "is held, and a retry does not accept that; accept it, answer it or drop it"
	case r.Asking():
		why = "waits for an answer; answer it"
	case r.State == run.Completed:
		why = "has completed; resume it with a text to have it do more"
	case !r.State.Ended() && r.State != run.Interrupted:
		why = fmt.Sprintf("is %s as %s; wait for it", r.State, r.ID)
	default:
		return nil
	}
	return run.Errorf(run.InvalidRequest, "%s %s", r.Name(), why)
}

// addRecent takes the failures that are news, unless a Lead or a connected model is seeing to them. It names those that it leaves.
func (t *retry) addRecent(ctx context.Context) (left []string) {
	var older, others []string
	for _, f := range t.failures {
		t.reg.mu.Lock()
		abandoned := run.IsLeased(f.Director) && !t.reg.attends(f.Director)
		t.reg.mu.Unlock()
		t.asked[f.Worker] = (f.Director == t.Caller.Director || abandoned) && (f.Unread() || f.Ended.After(t.req.Since) || f.State == run.Interrupted)
	}
	for _, f := range t.failures {
		if t.asked[f.Worker] {
			_ = t.add(ctx, f.Run) // refusals has it
		}
	}
	t.addDependents(ctx)
	for _, f := range t.failures {
		switch {
		case t.isDecided(f.Worker):
		case f.Unread() || f.Ended.After(t.req.Since):
			others = append(others, f.Name())
		case f.Director == t.Caller.Director:
			older = append(older, f.Name())
		}
	}
	if len(others) > 0 {
		left = append(left, render.List(others)+": another director's; name one to retry it")
	}
	if len(older) > 0 {
		left = append(left, render.List(older)+": read, and older than --since")
	}
	return left
}

// elsewhere names the other projects that have failures, for a user who has read `status` in the wrong directory.
func (t *retry) elsewhere(ctx context.Context) []string {
	summary, _ := t.Summarize(ctx, t.req.Since) // it is only a hint
	var projects []string
	for _, item := range summary.Failed {
		if item.Project != t.Project && item.Together != "" && !slices.Contains(projects, item.Project) {
			projects = append(projects, item.Project)
		}
	}
	if len(projects) == 0 {
		return nil
	}
	return []string{"the failures in " + render.List(projects) + ": another project's; retry them from there"}
}

func (t *retry) isDecided(worker string) bool {
	_, drafted := t.drafts[worker]
	return drafted || t.refusals[worker] != nil
}

// addDependents takes the runs that failed because of those asked for, and so on.
func (t *retry) addDependents(ctx context.Context) {
	for _, f := range t.failures {
		if t.follows(f) {
			_ = t.add(ctx, f.Run) // refusals has it
		}
	}
}

// follows reports whether a failure comes of a worker that was asked for, directly or through others.
func (t *retry) follows(f failure) bool {
	causes, seen := []failure{f}, map[string]bool{}
	for ; len(causes) > 0; causes = causes[1:] {
		if causes[0].code != run.DependencyFailed {
			continue
		}
		for _, id := range causes[0].After {
			dependency, _ := t.reg.store.Run(id) // one that was pruned is no cause
			if t.asked[dependency.Worker] {
				return true
			}
			if cause, failed := t.failureOf(dependency.Worker); failed && !seen[cause.ID] {
				seen[cause.ID], causes = true, append(causes, cause)
			}
		}
	}
	return false
}

func (t *retry) failureOf(worker string) (failure, bool) {
	if i := slices.IndexFunc(t.failures, func(f failure) bool { return f.Worker == worker }); i >= 0 {
		return t.failures[i], true
	}
	return failure{}, false
}

// add puts a worker's new run in the batch, once, and after those that it waits for.
func (t *retry) add(ctx context.Context, failed run.Run) error {
	if t.isDecided(failed.Worker) {
		return t.refusals[failed.Worker]
	}
	t.refusals[failed.Worker] = run.Errorf(run.InvalidRequest, "it would wait for itself; resume it with a text") // until it is decided
	s, err := t.spawnOf(ctx, failed)
	if err == nil {
		err = t.checkLabel(s, failed)
	}
	if err == nil {
		var draft run.Run
		s.RequestID = retryID(t.req.RequestID, len(t.drafts))
		if draft, err = t.batch.Add(ctx, s); err == nil {
			t.drafts[failed.Worker], t.holders[heldLabel{draft.Director, draft.Label}] = draft, draft
			delete(t.refusals, failed.Worker)
			return nil
		}
	}
	t.refusals[failed.Worker] = err
	return err
}

func (cl *Client) labelHolders() (map[heldLabel]run.Run, error) {
	active, err := cl.reg.store.Active()
	holders := map[heldLabel]run.Run{}
	for _, r := range active {
		if r.Unfinished() {
			holders[heldLabel{r.Director, r.Label}] = r
		}
	}
	return holders, err
}

// checkLabel refuses one run, where the store would refuse them all.
func (t *retry) checkLabel(s engine.Spawn, failed run.Run) error {
	holder, held := t.holders[heldLabel{s.Caller.Director, s.Label}]
	if !held || s.Label == "" || holder.Worker == failed.Worker {
		return nil
	}
	remedy := "retry it with another label"
	if t.isShell() {
		remedy = fmt.Sprintf("run `troupe retry %s --label NAME`", run.ShortID(failed.ID))
	}
	return run.Errorf(run.LabelInUse, "another worker holds the label %q; wait for that one, or %s", s.Label, remedy)
}

// spawnOf keeps a worker with its director, as an answer does.
func (t *retry) spawnOf(ctx context.Context, failed run.Run) (s engine.Spawn, err error) {
	if failed, err = t.own(failed); err != nil {
		return s, err
	}
	director := t.onBehalfOf(failed)
	t.directors = append(t.directors, director)
	if s, err = t.reg.engine.RetryOf(ctx, director.Origin, failed); err != nil {
		return s, err
	}
	o := t.req.Options
	if s.TeamCheck = cmp.Or(o.TeamCheck, s.TeamCheck); t.asked[failed.Worker] {
		s.Label, s.ModelSpec, s.Timeout = cmp.Or(o.Label, s.Label), cmp.Or(o.ModelSpec, s.ModelSpec), cmp.Or(o.Timeout, s.Timeout)
		s.Message, s.On = cmp.Or(o.Message, s.Message), cmp.Or(o.On, s.On)
		s.Check, s.EditTests, s.Worktree = cmp.Or(o.Check, s.Check), o.EditTests || s.EditTests, t.req.Worktree
		if s.Review, s.TestsFirst = cmp.Or(o.Review, s.Review), cmp.Or(o.TestsFirst, s.TestsFirst); len(o.Escalate) > 0 {
			s.Escalate = o.Escalate
		}
	}
	for _, id := range s.After {
		dependency, err := t.dependency(ctx, id)
		if err != nil {
			return s, err
		}
		s.Dependencies = append(s.Dependencies, dependency)
	}
	return s, nil
}

// dependency is the run to wait for in place of one that was waited for before.
func (t *retry) dependency(ctx context.Context, id string) (run.Run, error) {
	r, err := t.reg.store.Run(id)
	if err == nil {
		r, err = t.reg.store.NewestOfSession(r.Session)
	}
	if err != nil {
		return r, run.Errorf(run.DependencyFailed, "the run that it waited for, %s, is gone (%v); start a new run", id, err)
	}
	if f, failed := t.failureOf(r.Worker); failed && (t.asked[r.Worker] || t.follows(f)) {
		_ = t.add(ctx, r) // refusals has it
	}
	if draft, retried := t.drafts[r.Worker]; retried {
		return draft, nil
	}
	last, err := t.reg.store.LastMerge(r.Worker)
	switch {
	case err != nil || r.Unfinished():
		return r, err
	case r.State != run.Completed:
		return r, run.Errorf(run.DependencyFailed, "it waits for %s, which ended as %s; retry that one, and this comes with it", r.Name(), r.State)
	case last.State == store.Dropped:
		return r, run.Errorf(run.DependencyFailed,
			"it waits for %s, whose work was dropped; resume that one to redo it and retry this, or spawn or resume this without it", r.Name())
	}
	return r, nil
}
