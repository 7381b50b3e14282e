package crew

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// SpawnRequest asks for a run.
type SpawnRequest struct {
	// RequestID makes a retry harmless: one id makes one run.
	RequestID string        `json:"requestId"`
	Task      string        `json:"task"`
	Label     string        `json:"label,omitempty"`
	Model     string        `json:"model,omitempty"`
	Timeout   time.Duration `json:"timeout,omitempty"`

	// Worktree, if nil, follows from the checks and from After, which names runs to wait for.
	Worktree *bool    `json:"worktree,omitempty"`
	Check    string   `json:"check,omitempty"`
	After    []string `json:"after,omitempty"`
	// TeamCheck is the user's, which a Lead's Check adds to and never replaces. It has passed VetCheck.
	TeamCheck string `json:"teamCheck,omitempty"`

	// At most one of these is set: a run to go on from, a session to go on in, or a run whose question Task answers.
	Resume        string `json:"resume,omitempty"`
	ResumeSession string `json:"resumeSession,omitempty"`
	Answers       string `json:"answers,omitempty"`
}

// Started is an accepted run.
type Started struct {
	Run run.Run `json:"run"`
	// PID is that of the DSH process.
	PID int `json:"pid"`
	// Notes follow the line that says so.
	Notes []string `json:"notes,omitempty"`
}

// Spawn accepts a run and returns at once. What can be refused is refused before anything is stored.
func (cl *Client) Spawn(ctx context.Context, req SpawnRequest) (Started, error) {
	if err := req.check(); err != nil {
		return Started{}, err
	}
	if started, err := cl.crew.startedBy(req.RequestID); !errors.Is(err, store.ErrNotFound) {
		return started, err
	}
	for retried := false; ; retried = true {
		started, err := cl.spawn(ctx, req)
		switch {
		case errors.Is(err, store.ErrRepeat):
			return cl.crew.startedBy(req.RequestID)
		case !errors.Is(err, dsh.ErrHostLost):
			return started, err
		case retried:
			return started, run.Errorf(run.SpawnFailed, "DSH exits as soon as it is used; run `troupe doctor`")
		}
	}
}

func (c *Crew) startedBy(request string) (Started, error) {
	r, err := c.store.RunOfRequest(request)
	started := Started{Run: r}
	if l := c.liveRun(r.ID); l != nil {
		started.PID = l.status().pid
	}
	return started, err
}

func (cl *Client) spawn(ctx context.Context, req SpawnRequest) (Started, error) {
	c := cl.crew
	r, err := cl.draft(req)
	if err != nil {
		return Started{}, err
	}
	place, err := cl.place(r.Project, r.Dir)
	if err != nil {
		return Started{}, err
	}
	if err := VetCheck(place, req.Check); err != nil {
		return Started{}, err
	}
	if err := refuseKeys(place, req.Label); err != nil {
		return Started{}, err
	}
	choice := worker.ModelChoice{Model: r.Model}
	if req.Answers == "" {
		r.ModelSpec = cmp.Or(req.Model, place.Config.Model)
		if choice, err = worker.ParseChoice(r.ModelSpec); err != nil {
			return Started{}, err
		}
	}
	plan, repo, err := cl.plan(ctx, req, &r, place.Config)
	if err != nil {
		return Started{}, err
	}
	place.Dir = r.Dir
	if plan == nil {
		if err := place.Check(); err != nil {
			return Started{}, err
		}
	}
	if err := place.Launch.CheckKey(choice.Provider); err != nil {
		return Started{}, err
	}
	host, release, err := c.acquire(ctx, place)
	if err != nil {
		return Started{}, err
	}
	defer release()
	if r.Model, err = choice.Resolve(ctx, host); err != nil {
		return Started{}, err
	}
	if r.HasSession && r.Previous == "" {
		if place.Dir, err = foreignSessionDir(ctx, host, r.Session); err != nil {
			return Started{}, err
		}
		if err := place.Check(); err != nil {
			return Started{}, err
		}
	} else if r.HasSession && c.liveRun(r.Previous) == nil {
		if err := dsh.CheckSessionFree(ctx, host, r.Session); err != nil {
			return Started{}, err
		}
	}
	r.Dir, r.Fingerprint = place.Dir, place.Launch.Fingerprint(c.store.Salt())
	r, err = c.admit(store.Admission{Run: r, Request: req.RequestID, Task: req.Task, Answers: req.Answers != "", Plan: plan}, place, host.PID())
	if err != nil {
		return Started{}, err
	}
	return Started{Run: r, PID: host.PID(), Notes: c.spawnNotes(ctx, r, repo)}, nil
}

// draft is the run that a request asks for, as far as the store can tell.
func (cl *Client) draft(req SpawnRequest) (run.Run, error) {
	id := uuid.NewString()
	r := run.Run{
		ID: id, Worker: id, Session: "session-" + uuid.NewString(), Label: req.Label,
		Director: cl.Director, Project: cl.project, Dir: cl.Dir, Timeout: req.Timeout,
	}
	previous, err := cl.predecessor(req)
	switch {
	case err != nil:
		return r, err
	case previous != nil:
		r.Worker, r.Previous, r.Session, r.HasSession = previous.Worker, previous.ID, previous.Session, true
		r.Project, r.Dir, r.Label = previous.Project, previous.Dir, cmp.Or(req.Label, previous.Label)
		r.Worktree = previous.Worktree
		if req.Answers != "" {
			r.Model, r.ModelSpec, r.Timeout = previous.Model, previous.ModelSpec, previous.Timeout
		}
	case req.ResumeSession != "":
		r.Session, r.HasSession = req.ResumeSession, true
	}
	return r, nil
}
