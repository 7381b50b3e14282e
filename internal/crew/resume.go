package crew

import (
	"cmp"
	"context"
	"errors"

	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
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

// supersedeInterrupted ends the interrupted run that r resumes, which frees its session. The caller holds gate.
func (c *Crew) supersedeInterrupted(r run.Run) error {
	if r.Previous == "" || c.liveRun(r.Previous) != nil {
		return nil
	}
	previous, err := c.store.Run(r.Previous)
	if err != nil || previous.State.Ended() {
		return err
	}
	return c.end(previous.ID, run.Failure(run.Errorf(run.KilledByRequest, "it was interrupted, and then resumed as %s", r.ID)))
}

// Recover sets going again those of the director's interrupted runs that this client can run as they were started.
func (cl *Client) Recover() error {
	c := cl.crew
	c.gate.Lock()
	defer c.gate.Unlock()
	if c.ctx.Err() != nil {
		return ErrStopping
	}
	active, err := c.store.ActiveOf(cl.Director)
	if err != nil {
		return err
	}
	for _, r := range active {
		// Only the row can tell: a run that was going may have ended, and lost its driver, since it was read.
		if r.State != run.Interrupted {
			continue
		}
		place, err := cl.place(r.Project, r.Dir)
		if err != nil || r.Chore == "" && (len(place.Launch.Command) == 0 || place.Launch.Fingerprint(c.store.Salt()) != r.Fingerprint) {
			continue
		}
		if _, err := c.revive(r, place, nil); err != nil {
			return err
		}
	}
	return nil
}

// revive gives an interrupted run a driver again. With a reason to stop, that only winds it up. The caller holds gate.
func (c *Crew) revive(r run.Run, place worker.Place, stopped error) (*liveRun, error) {
	var p progress
	task, taskErr := c.store.Task(r.ID)
	unread, err := c.store.UnreadSteers(r.ID)
	if err := cmp.Or(taskErr, err, c.store.Progress(r.ID, &p)); err != nil {
		return nil, err
	}
	l := c.newLiveRun(r, task, place, p)
	l.interrupted = true
	for _, steer := range unread {
		l.inbox.add(steer.ID, steer.Text)
	}
	if err := c.store.Move(r.ID, r.State, l.State); err != nil {
		l.discard()
		return nil, err
	}
	if stopped != nil {
		l.stop(stopped)
	}
	c.start(l)
	return l, nil
}
