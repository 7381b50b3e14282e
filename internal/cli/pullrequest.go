package cli

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/pullrequest"
	"troupe/internal/run"
)

// landAndPropose is `land --pr`. It keeps no state, so after any failure it goes on from a run's name.
func (a *app) landAndPropose(ctx context.Context, req api.LandRequest) (result error) {
	if req.Squash {
		return usagef("--squash leaves the commit to you, so --pr has nothing to push; give one of them")
	}
	branches, err := call(ctx, a, api.Branches, req.Run)
	switch {
	case err != nil:
		return err
	case len(branches) == 0 && req.Run == "":
		return run.Errorf(run.LandRefused, "no work waits to land; to push the branch of work that has landed, name its run, which `troupe list --all` shows")
	case len(branches) == 0:
		return run.Errorf(run.LandRefused, "%s has no work that waits or has landed, so there is nothing to push; `troupe wait %[1]s` shows its outcome", req.Run)
	}
	for _, b := range branches { // one branch's failure holds up no other
		if req.RequestID = uuid.NewString(); !req.Only {
			req.Run = b.Run
		}
		if err := a.proposeBranch(ctx, req, b); ctx.Err() != nil {
			return err
		} else if err != nil {
			if result = exitFailed; !errors.Is(err, exitFailed) {
				a.progress("%s", run.AsError(err, run.PushFailed).Line())
			}
		}
	}
	return result
}

func (a *app) proposeBranch(ctx context.Context, req api.LandRequest, b api.Branch) error {
	push, err := pullrequest.Plan(ctx, b)
	if err == nil && b.Waiting != "" {
		err = startAndFollow(ctx, a, api.Land, req)
	}
	if err != nil {
		return err
	}
	landed, err := call(ctx, a, api.LandedOn, b.Name)
	if err != nil {
		return err
	}
	return push.Do(ctx, landed, a.print)
}
