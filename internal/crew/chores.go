package crew

import (
	"errors"

	"github.com/google/uuid"

	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Begun is a chore whose outcome is to be waited for, or else what there is to say instead.
type Begun struct {
	RunID string `json:"runId,omitempty"`
	Text  string `json:"text,omitempty"`
}

type chorePlan struct {
	Landings []merge.Landing `json:"landings,omitempty"`
	Drop     string          `json:"drop,omitempty"`
}

func (cl *Client) beginChore(chore run.Chore, request, task string, plan chorePlan) (Begun, error) {
	if request == "" {
		return Begun{}, errNoRequestID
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
