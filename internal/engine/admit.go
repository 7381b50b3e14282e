package engine

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/store"
)

// maxLive is the limit that docs/reliability.md states.
const maxLive = 1000

// Origin is who asks for a run, and from which project.
type Origin struct {
	Caller  api.Caller
	Project string
}

// Spawn is a request with its names resolved.
type Spawn struct {
	api.SpawnRequest
	Origin
	// Kind is that of a new worker or Lead. Previous is the run to go on from instead.
	Kind         run.Kind
	Previous     *run.Run
	Dependencies []run.Run
	Retry        run.Retry
	// Lead has the flags of `troupe team`.
	Lead run.LeadSpec
}

// Spawn admits a run and returns at once. What can be refused is refused before anything is stored.
func (e *Engine) Spawn(ctx context.Context, s Spawn) (api.Started, error) {
	batch := e.NewBatch()
	defer batch.Close()
	if _, err := batch.Add(ctx, s); err != nil {
		return api.Started{}, err
	}
	return only(batch.Admit(ctx))
}

func only(started []api.Started, err error) (api.Started, error) {
	if err != nil {
		return api.Started{}, err
	}
	return started[0], nil
}

// StartedBy is the run that a request has made, or store.ErrNotFound.
func (e *Engine) StartedBy(request string) (api.Started, error) {
	r, err := e.Store.RunOfRequest(request)
	started := api.Started{Run: r}
	if d := e.driver(r.ID); d != nil {
		started.PID = d.hostPID
	}
	return started, err
}

func (e *Engine) prepare(ctx context.Context, s Spawn) (none pending, _ error) {
	r := s.draft()
	env, err := e.Environment(s.Caller, r.Project)
	if err != nil {
		return none, err
	}
	if err := validateOptions(env, r.Options); err != nil {
		return none, err
	}
	if r.Accepts = s.Accept; s.Accept {
		if asked, err := e.Store.Envelope(r.Previous); err != nil || !asked.Held {
			return none, cmp.Or[error](err, run.Errorf(run.InvalidRequest, "the question of %s is the worker's own, and no work is held; answer it with a text", s.Previous.Name()))
		}
	}
	if r.Lead, err = e.leadSpec(s); err != nil {
		return none, err
	}
	checkout, err := e.planMerge(ctx, env, s, &r)
	if err != nil {
		return none, err
	}
	if err := e.planLineup(env.Config(), s, &r); err != nil {
		return none, err
	}
	pid, err := env.Place(ctx, &r, s.Hints)
	if err == nil {
		err = settleLineup(s, &r)
	}
	if err != nil {
		return none, err
	}
	for _, model := range append([]run.Model{r.Model, cmp.Or(r.Lineup.Reviewer, r.Model)}, r.Lineup.Models...) {
		if err := checkPrice(env, r.Kind, model); err != nil && !r.Resubmits() {
			return none, err
		}
	}
	if s.Answers == "" {
		r.DefaultModel = s.ModelSpec == "" && r.ModelSpec == env.Config().Model
	}
	r.Fingerprint = env.Fingerprint()
	d := e.newDriver(s.Task, s.Caller, env)
	d.hostPID = pid
	return pending{d, store.Admission{Run: r, Request: s.RequestID, Answers: s.Answers != ""}, checkout}, nil
}

func newRun(kind run.Kind, from Origin) run.Run {
	id := uuid.NewString()
	return run.Run{
		ID: id, Worker: id, Session: sessionOf(id), Director: from.Caller.Director,
		Spec: run.Spec{Kind: kind, Project: from.Project, Dir: from.Caller.Dir},
	}
}

func sessionOf(worker string) string { return "session-" + worker }

// draft is the run that a request asks for, as far as the store can tell.
func (s Spawn) draft() run.Run {
	r := newRun(s.Kind, s.Origin)
	r.Options, r.Retry = s.Options, s.Retry
	if s.ResumeSession != "" {
		r.Session, r.HasSession = s.ResumeSession, true
	}
	if p := s.Previous; p != nil {
		r.Worker, r.Previous, r.Session, r.HasSession = p.Worker, p.ID, p.Session, p.HasSession
		r.Kind, r.Project, r.Dir, r.Worktree, r.Machine = p.Kind, p.Project, p.Dir, p.Worktree, p.Machine
		if s.Answers != "" {
			r.Options, r.Model, r.DefaultModel = p.Options, p.Model, p.DefaultModel
		} else if p.Kind == run.KindLead {
			r.ModelSpec = cmp.Or(s.ModelSpec, p.ModelSpec)
		}
		r.Label, r.Check, r.TeamCheck = cmp.Or(s.Label, p.Label), cmp.Or(s.Check, p.Check), cmp.Or(s.TeamCheck, p.TeamCheck)
		r.Review, r.On = cmp.Or(s.Review, p.Review), cmp.Or(s.On, p.On)
	}
	r.After = nil
	for _, dependency := range s.Dependencies {
		r.After = append(r.After, dependency.ID)
	}
	return r
}

func rulesOf(env Environment) run.Rules {
	cfg := env.Config()
	return run.Rules{Setup: cfg.Setup, Copy: cfg.Copy, Check: cfg.Check, Guard: cfg.Guard, EditTests: cfg.EditTests, Hooks: cfg.Hooks, Limit: cfg.CommandLimit}
}

// admit is a batch of one landing or drop.
func (e *Engine) admit(d *driver, a store.Admission) (api.Started, error) {
	batch := &Batch{engine: e, pending: []pending{{driver: d, admission: a}}}
	defer batch.Close()
	return only(batch.Admit(d.ctx))
}

// firstEvent takes a place in the queue for slots, unless the run must wait for something else first.
// g has the runs that are being admitted. It needs admitMu.
func (d *driver) firstEvent(g *graph) (run.Event, error) {
	if !d.Kind.HasModel() || d.Resubmits() {
		return run.EventSubmit, nil
	}
	blocked, cyclic := false, false
	_, err := g.upstream(d.After, func(r *run.Run) bool {
		blocked, cyclic = blocked || r.State != run.Completed, r.Worker == d.Worker
		// Only a run that goes on from another can close a cycle, so a new worker need not walk its chain.
		return cyclic || blocked && d.Previous == ""
	})
	switch {
	case err != nil:
		return "", err
	case cyclic:
		return "", run.Errorf(run.InvalidRequest, "with that `after`, %s would wait for itself; leave out the run that leads back to it", d.Name())
	case blocked:
		return run.EventBlock, nil
	}
	if d.requestSlot() {
		return run.EventSchedule, nil
	}
	return run.EventEnqueue, nil
}
