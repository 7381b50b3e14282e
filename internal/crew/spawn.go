package crew

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

const maxCheck = 32 << 10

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

func (req SpawnRequest) check() error {
	switch {
	case req.RequestID == "":
		return run.Errorf(run.InvalidRequest, "the request has no id")
	case req.Timeout < 0:
		return run.Errorf(run.InvalidRequest, "the timeout is negative; give a positive one, or none")
	case req.Resume != "" && req.ResumeSession != "":
		return run.Errorf(run.InvalidRequest, "name a run to resume or a session, not both")
	}
	what := "task"
	if req.Answers != "" {
		what = "answer"
	}
	return cmp.Or(checkText(what, req.Task), run.CheckLabel(req.Label))
}

// VetCheck refuses a check that could not run, or be stored as it is. The empty one is no check.
func VetCheck(place worker.Place, check string) error {
	if len(check) > maxCheck || strings.ContainsRune(check, 0) || check != "" && strings.TrimSpace(check) == "" {
		return run.Errorf(run.InvalidRequest, "the check must be a shell command of at most %d KiB; put a longer one in a script", maxCheck>>10)
	}
	return refuseKeys(place, check, place.Config.Check, place.Config.Setup)
}

// refuseKeys is for texts that are stored as they are. A command is also a process's argument.
func refuseKeys(place worker.Place, texts ...string) error {
	if fixed := strings.Join(texts, "\n"); place.Launch.KeyMasker()(fixed) != fixed {
		return run.Errorf(run.InvalidRequest,
			"the label, the check or `setup` holds a provider key; take it out, and if a command needs it, name its variable in `passEnv`")
	}
	return nil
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
	if err := cmp.Or(VetCheck(place, req.Check), refuseKeys(place, req.Label)); err != nil {
		return Started{}, err
	}
	choice := modelChoice{Model: r.Model}
	if req.Answers == "" {
		r.ModelSpec = cmp.Or(req.Model, place.Config.Model)
		if choice, err = parseChoice(r.ModelSpec); err != nil {
			return Started{}, err
		}
	}
	plan, repo, err := cl.plan(ctx, req, &r, place.Config)
	if place.Dir = r.Dir; err == nil && plan == nil {
		err = place.Check()
	}
	if err := cmp.Or(err, place.Launch.CheckKey(choice.Provider)); err != nil {
		return Started{}, err
	}
	host, release, err := c.acquire(ctx, place)
	if err != nil {
		return Started{}, err
	}
	defer release()
	if r.Model, err = choice.resolve(ctx, host); err != nil {
		return Started{}, err
	}
	if r.HasSession && r.Previous == "" {
		if place.Dir, err = foreignSessionDir(ctx, host, r.Session); err != nil {
			return Started{}, err
		}
		if err := place.Check(); err != nil {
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

// acquire gets the place's host, unless that could not keep a worker in.
func (c *Crew) acquire(ctx context.Context, place worker.Place) (dsh.Host, func(), error) {
	host, release, err := c.hosts.Acquire(ctx, place.Launch, place.Config.IdleExit)
	if err == nil && place.Config.Sandbox && host.SandboxError() != "" {
		release()
		return nil, nil, run.Errorf(run.SpawnFailed,
			"this machine has no working sandbox, so a worker could write anywhere. Install bubblewrap or use a kernel "+
				"with Landlock, or accept that with `sandbox: off` in %s (DSH says: %s)",
			c.home.Join("config.yaml"), run.Excerpt(host.SandboxError(), 600))
	}
	return host, release, err
}

// admit stores the run and starts its driver.
func (c *Crew) admit(a store.Admission, place worker.Place, pid int) (run.Run, error) {
	r := a.Run
	c.gate.Lock()
	defer c.gate.Unlock()
	if c.ctx.Err() != nil {
		return r, ErrStopping
	}
	if err := cmp.Or(c.checkRoom(), c.checkCycle(r)); err != nil {
		return r, err
	}
	if err := c.supersedeInterrupted(r); err != nil {
		return r, err
	}
	l := c.newLiveRun(r, a.Task, place, progress{})
	l.Created, l.shown.pid = time.Now().UTC(), pid
	a.Run, a.Task = l.Run, l.redact(a.Task)
	if err := c.store.Admit(a); err != nil {
		l.discard()
		return r, err
	}
	r = l.Run
	c.start(l)
	return r, nil
}
