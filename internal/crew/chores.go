package crew

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
)

// LandRequest lands the director's integration branch, or the one that holds Run.
type LandRequest struct {
	RequestID string `json:"requestId"`
	Run       string `json:"run,omitempty"`
	Squash    bool   `json:"squash,omitempty"`
	// ByModel is set if `land: manual` applies.
	ByModel bool `json:"-"`
}

// DropRequest takes a worker's unlanded work away.
type DropRequest struct {
	RequestID string `json:"requestId"`
	Run       string `json:"run"`
}

// Begun is a chore whose outcome is to be waited for, or else what there is to say instead.
type Begun struct {
	RunID string `json:"runId,omitempty"`
	Text  string `json:"text,omitempty"`
}

type chorePlan struct {
	Landings []merge.Landing `json:"landings,omitempty"`
	Drop     string          `json:"drop,omitempty"`
}

// Land begins a landing.
func (cl *Client) Land(ctx context.Context, req LandRequest) (Begun, error) {
	if r, err := cl.crew.store.RunOfRequest(req.RequestID); !errors.Is(err, store.ErrNotFound) {
		return Begun{RunID: r.ID}, err
	}
	lines, err := cl.waitingLines(ctx, req.Run)
	if err != nil || len(lines) == 0 {
		return Begun{Text: merge.NothingToLand}, err
	}
	place, err := cl.Place()
	if err != nil {
		return Begun{}, err
	}
	var plan chorePlan
	var branches []string
	for _, line := range lines {
		plan.Landings, branches = append(plan.Landings, merge.Landing{Line: line.ID, Squash: req.Squash}), append(branches, line.Branch)
	}
	if req.ByModel && place.Config.ManualLanding {
		return Begun{Text: fmt.Sprintf("not landed, as landing is manual here: tell the user that the work is on %s, for `troupe land`",
			run.List(branches))}, nil
	}
	return cl.beginChore(run.Land, req.RequestID, "land "+run.List(branches), plan)
}

// Drop begins to drop a worker's work.
func (cl *Client) Drop(req DropRequest) (Begun, error) {
	st := cl.crew.store
	if r, err := st.RunOfRequest(req.RequestID); !errors.Is(err, store.ErrNotFound) {
		return Begun{RunID: r.ID}, err
	}
	r, err := cl.Find(req.Run)
	if err != nil {
		return Begun{}, err
	}
	newest, err := st.NewestOfSession(r.Session)
	switch {
	case err != nil:
		return Begun{}, err
	case r.Worktree == "":
		return Begun{}, run.Errorf(run.InvalidRequest,
			"%s has no worktree, so its changes are in your own files; `troupe diff %s` shows them, and how to undo them", r.Name(), run.ShortID(r.ID))
	case unfinished(newest):
		return Begun{}, run.Errorf(run.InvalidRequest, "%s is %s; kill it first", newest.Name(), newest.State)
	}
	return cl.beginChore(run.Drop, req.RequestID, "drop "+r.ID, chorePlan{Drop: r.ID})
}

func (cl *Client) beginChore(chore run.Chore, request, task string, plan chorePlan) (Begun, error) {
	if request == "" {
		return Begun{}, run.Errorf(run.InvalidRequest, "the request has no id")
	}
	place, err := cl.Place()
	if err != nil {
		return Begun{}, err
	}
	id := uuid.NewString()
	r := run.Run{ID: id, Worker: id, Session: id, Chore: chore, Director: cl.Director, Project: cl.project, Dir: cl.project}
	r, err = cl.crew.admit(store.Admission{Run: r, Request: request, Task: task, Plan: plan}, place, 0)
	if errors.Is(err, store.ErrRepeat) {
		r, err = cl.crew.store.RunOfRequest(request)
	}
	return Begun{RunID: r.ID}, err
}

func (l *liveRun) doChore() (run.Envelope, error) {
	var plan chorePlan
	if err := l.crew.store.Plan(l.ID, &plan); err != nil {
		return run.Envelope{}, run.AsError(err, run.Internal)
	}
	site, err := l.site()
	var result string
	switch {
	case err != nil:
	case l.Chore == run.Drop:
		result, err = l.drop(site, plan.Drop)
	default:
		result, err = l.land(site, plan.Landings)
	}
	if err != nil {
		return run.Envelope{}, l.explain(err)
	}
	return run.Envelope{Status: run.Completed, Result: result}, nil
}

func (l *liveRun) land(site merge.Site, landings []merge.Landing) (string, error) {
	var results []string
	for _, landing := range landings {
		landing.Again = l.interrupted
		result, err := l.crew.yard.Land(l.ctx, site, landing)
		if err != nil {
			l.work.Notes = results
			return "", run.AsError(err, run.LandRefused)
		}
		results = append(results, result)
	}
	_, _ = l.crew.collect(l.crew.ctx, site.Repo) // what cannot go stays, for gc to list
	return strings.Join(results, "\n"), nil
}

func (l *liveRun) drop(site merge.Site, id string) (string, error) {
	var plan merge.Plan
	target, err := l.crew.store.Run(id)
	if err == nil {
		err = l.crew.store.Plan(id, &plan)
	}
	if err != nil {
		return "", run.AsError(err, run.Internal)
	}
	refs, err := l.crew.yard.Drop(l.ctx, site, target, plan)
	if err == nil && len(refs) == 0 {
		err = run.Errorf(run.InvalidRequest, "%s has no unlanded work to drop; to undo what has landed, use `git revert`", target.Name())
	}
	return fmt.Sprintf("dropped %s\nkept: %s", id, strings.Join(refs, ", ")), err
}
