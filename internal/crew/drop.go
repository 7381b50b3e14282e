package crew

import (
	"errors"
	"fmt"
	"strings"

	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
)

// DropRequest takes a worker's unlanded work away.
type DropRequest struct {
	RequestID string `json:"requestId"`
	Run       string `json:"run"`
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
		return Begun{}, run.Errorf(run.InvalidRequest, "%s", WhereWorkIs(r))
	case newest.Unfinished():
		return Begun{}, run.Errorf(run.InvalidRequest, "%s is %s; kill it first", newest.Name(), newest.State)
	}
	return cl.beginChore(run.Drop, req.RequestID, "drop "+r.ID, chorePlan{Drop: r.ID})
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
