package crew

import (
	"context"
	"errors"

	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/store"
)

// predecessor is the run that a request goes on from. It is nil for a new worker, and for a session
// that troupe did not start. The store has the last word on whether the session is free.
func (cl *Client) predecessor(req SpawnRequest) (*run.Run, error) {
	st := cl.crew.store
	session := req.ResumeSession
	switch {
	case req.Answers != "":
		asker, err := cl.Find(req.Answers)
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
	}
	if err == nil && !newest.HasSession && (newest.State.Ended() || newest.State == run.Interrupted) {
		err = run.Errorf(run.ResumeNotFound, "%s has no session to resume; start a new run", newest.ID)
	}
	return &newest, err
}

// notAsking explains why a run cannot be answered. A label already means the successor of a question just answered.
func (cl *Client) notAsking(r run.Run) error {
	remedy := "steer it with send"
	if r.State.Ended() {
		remedy = "resume it instead"
	}
	if before, err := cl.crew.store.Run(r.Previous); err == nil && before.State == run.NeedInput {
		return run.Errorf(run.InvalidRequest,
			"the question of %s was already answered, and the worker went on as %s (%s); %s", before.ID, r.ID, r.State, remedy)
	}
	return run.Errorf(run.InvalidRequest, "%s is %s and has no open question; %s", r.ID, r.State, remedy)
}

// foreignSessionDir is the directory of a session that another tool made.
func foreignSessionDir(ctx context.Context, host dsh.Host, session string) (string, error) {
	dir, err := host.SessionDir(ctx, session)
	if err != nil {
		return "", err
	}
	canonical, err := home.Canonical(dir)
	if err != nil {
		return "", run.Errorf(run.ResumeNotFound, "the directory of session %s is gone (%v); restore it", session, err)
	}
	return canonical, nil
}
