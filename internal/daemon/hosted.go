package daemon

import (
	"context"

	"troupe/internal/crew"
	"troupe/internal/hosted"
)

// The requests of `troupe team`.
const (
	OpenTeam   Method[hosted.OpenRequest, hosted.Opened] = "team.open"
	FollowTeam Method[hosted.FollowRequest, hosted.Page] = "team.follow"
	StopTeam   Method[None, bool]                        = "team.stop"
)

func (t routeTable) addHosted(leads *hosted.Leads) {
	on(t, OpenTeam, func(cl *crew.Client, ctx context.Context, req hosted.OpenRequest) (hosted.Opened, error) {
		return leads.Open(ctx, cl, req)
	})
	on(t, FollowTeam, func(cl *crew.Client, ctx context.Context, req hosted.FollowRequest) (hosted.Page, error) {
		return leads.Follow(ctx, cl, req)
	})
	on(t, StopTeam, func(cl *crew.Client, ctx context.Context, _ None) (bool, error) { return leads.Stop(ctx, cl) })
}
