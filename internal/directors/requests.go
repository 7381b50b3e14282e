package directors

import (
	"context"
	"errors"
	"slices"

	"troupe/internal/api"
	"troupe/internal/engine"
	"troupe/internal/run"
	"troupe/internal/store"
)

// What a director asks of the engine, with its names resolved and its ownership checked.

// maxAfter is the limit that docs/reliability.md states.
const maxAfter = 100

var errNoRequestID = run.Errorf(run.InvalidRequest, "the request has no id")

// Spawn admits a run and returns at once.
func (cl *Client) Spawn(ctx context.Context, req api.SpawnRequest) (started api.Started, err error) {
	if err := validateSpawn(&req); err != nil {
		return started, err
	}
	if started, err := cl.reg.engine.StartedBy(req.RequestID); !errors.Is(err, store.ErrNotFound) {
		return started, err
	}
	s := engine.Spawn{SpawnRequest: req, Origin: cl.Origin, Kind: run.KindWorker}
	defer func() {
		if s.Previous != nil && !cl.isShell() {
			_ = cl.Recover() // a refusal leaves a run that was adopted for it, and the next connection tries again
		}
	}()
	if err := cl.resolve(&s, nil); err != nil {
		return started, err
	}
	if req.Answers != "" {
		director := cl.onBehalfOf(*s.Previous)
		defer director.Detach()
		s.Origin = director.Origin
	}
	return cl.reg.engine.Spawn(ctx, s)
}

// validateSpawn also gives the acceptance of held work its text.
func validateSpawn(req *api.SpawnRequest) error {
	what := "task"
	if req.Answers != "" {
		what = "answer"
	}
	switch {
	case req.RequestID == "":
		return errNoRequestID
	case req.Resume != "" && req.ResumeSession != "":
		return run.Errorf(run.InvalidRequest, "name a run to resume or a session, not both")
	case req.Accept && (req.Answers == "" || req.Task != ""):
		return run.Errorf(run.InvalidRequest, "accepting held work merges it as it is, so no worker would read an answer; give one or the other")
	case len(req.After) > maxAfter:
		return run.Errorf(run.InvalidRequest, "`after` names %d runs, and the limit is %d; name fewer", len(req.After), maxAfter)
	}
	if req.Accept {
		req.Task = "accepted"
	}
	return engine.ValidateText(what, req.Task)
}

// resolve finds the runs that a spawn names. labelled are those of its batch, which come before the store's.
func (cl *Client) resolve(s *engine.Spawn, labelled map[string]run.Run) (err error) {
	if s.Previous, err = cl.predecessor(s.SpawnRequest); err != nil {
		return err
	}
	for _, name := range s.After {
		r, inBatch := labelled[name]
		if !inBatch {
			if r, err = cl.Use(name, run.InvalidRequest); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(s.Dependencies, func(other run.Run) bool { return other.Worker == r.Worker }) {
			s.Dependencies = append(s.Dependencies, r)
		}
	}
	return nil
}

// predecessor is the run that a request goes on from. It is nil for a new worker, and for a session
// that troupe did not start. The store has the last word on whether the session is free.
func (cl *Client) predecessor(req api.SpawnRequest) (*run.Run, error) {
	st, session := cl.reg.store, req.ResumeSession
	switch {
	case req.Answers != "":
		asker, err := cl.Use(req.Answers, run.InvalidRequest)
		if err == nil && asker.State != run.NeedInput {
			err = cl.notAsking(asker)
		}
		return &asker, err
	case req.Resume != "":
		named, err := cl.find(req.Resume, run.ResumeNotFound)
		if err != nil {
			return nil, err
		}
		session = named.Session
	case session == "":
		return nil, nil
	}
	newest, err := st.NewestOfSession(session)
	if errors.Is(err, store.ErrNotFound) {
		if _, err := st.Run(session); err == nil {
			return nil, run.Errorf(run.ResumeNotFound, "%s is a run's id, not a session's; pass it as resumeFromRunId", session)
		}
		return nil, nil
	} else if err == nil {
		newest, err = cl.own(newest) // with no Recover: the resume replaces an interrupted run
	}
	if err == nil && !newest.HasSession && (newest.State.Ended() || newest.State == run.Interrupted) {
		err = run.Errorf(run.ResumeNotFound, "%s has no session to resume, as it never read its brief; retry it, or start a new run", newest.ID)
	}
	if err == nil {
		newest, err = cl.withOwnBranch(newest)
	}
	return &newest, err
}

// notAsking explains why a run cannot be answered. A label already means the successor of a question just answered.
func (cl *Client) notAsking(r run.Run) error {
	remedy := "steer it with send"
	if r.State.Ended() {
		remedy = "resume it instead"
	}
	if before, err := cl.reg.store.Run(r.Previous); err == nil && before.State == run.NeedInput {
		return run.Errorf(run.InvalidRequest,
			"the question of %s was already answered, and the worker went on as %s (%s); %s", before.ID, r.ID, r.State, remedy)
	}
	return run.Errorf(run.InvalidRequest, "%s is %s and has no open question; %s", r.ID, r.State, remedy)
}

// Send steers a run.
func (cl *Client) Send(ctx context.Context, req api.SendRequest) (api.SendResult, error) {
	if req.RequestID == "" {
		return api.SendResult{}, errNoRequestID
	}
	if err := engine.ValidateText("text", req.Text); err != nil {
		return api.SendResult{}, err
	}
	r, err := cl.Use(req.Run, run.InvalidRequest)
	if err == nil && !r.Kind.HasModel() {
		err = run.Errorf(run.InvalidRequest, "%s is troupe's own work, and no model would read the text; wait for it, or kill it", r.Name())
	}
	if err != nil {
		return api.SendResult{}, err
	}
	return cl.reg.engine.Send(ctx, cl.Caller, r, req)
}

// Kill stops runs, and returns once their processes are gone.
func (cl *Client) Kill(ctx context.Context, req api.KillRequest) (kills []api.Killed, _ error) {
	reason := run.Errorf(run.KilledByRequest, "stopped by request")
	if !req.All {
		r, err := cl.Use(req.Run, run.InvalidRequest)
		if err != nil {
			return nil, err
		}
		return cl.reg.engine.Kill(ctx, []run.Run{r}, reason)
	}
	for _, leads := range []bool{true, false} { // a Lead would start its workers again
		targets, err := cl.reg.store.Active()
		if err != nil {
			return nil, err
		}
		targets = slices.DeleteFunc(targets, func(r run.Run) bool {
			return r.Project != cl.Project || !r.Unfinished() || leads != (r.Kind == run.KindLead)
		})
		killed, err := cl.reg.engine.Kill(ctx, targets, reason)
		if kills = append(kills, killed...); err != nil {
			return nil, err
		}
	}
	return kills, nil
}

// Quit kills the director's live runs.
func (cl *Client) Quit(ctx context.Context, _ api.None) (api.None, error) {
	_, err := cl.reg.engine.Quit(ctx, cl.Caller.Director)
	return api.None{}, err
}

// Logs reads a run's transcript.
func (cl *Client) Logs(ctx context.Context, req api.LogsRequest) (api.LogsPage, error) {
	r, err := cl.Use(req.Run, run.InvalidRequest)
	if err != nil {
		return api.LogsPage{}, err
	}
	return cl.reg.engine.Logs(ctx, r, req)
}
