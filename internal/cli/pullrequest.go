package cli

import (
	"context"

	"troupe/internal/api"
	"troupe/internal/pullrequest"
	"troupe/internal/run"
)

// landAndPropose is `land --pr`. It keeps no state, so after any failure the same command goes on.
func (a *app) landAndPropose(ctx context.Context, req api.LandRequest) error {
	if req.Squash {
		return usagef("--squash leaves the commit to you, so --pr has nothing to push; give one of them")
	}
	branches, err := call(ctx, a, api.Branches, api.BranchesRequest{Run: req.Run})
	if err != nil {
		return err
	}
	var names []string
	var pushes []pullrequest.Push
	for _, b := range branches {
		push, err := pullrequest.Plan(ctx, b)
		if err != nil {
			return err
		}
		names, pushes = append(names, b.Name), append(pushes, push)
	}
	landErr := startAndFollow(ctx, a, api.Land, req)
	if len(names) == 0 || ctx.Err() != nil {
		return landErr
	}
	if branches, err = call(ctx, a, api.Branches, api.BranchesRequest{Names: names}); err != nil {
		return err
	}
	result := landErr
	for i, b := range branches {
		if landErr != nil && b.Waiting != "" {
			continue
		}
		if err := pushes[i].Do(ctx, b, a.print); err != nil { // one branch's failure holds up no other
			a.progress("%s", run.AsError(err, run.PushFailed).Line())
			result = exitFailed
		}
	}
	return result
}
