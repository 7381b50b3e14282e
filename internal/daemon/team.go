package daemon

import (
	"context"

	"troupe/internal/crew"
	"troupe/internal/store"
	"troupe/internal/team"
)

// The requests of a Lead in the user's DSH.
const (
	standing     Method[None, store.Standing] = "team.standing"
	keepStanding Method[store.Standing, None] = "team.keepStanding"
	survey       Method[int64, team.Survey]   = "team.survey"
	obstacle     Method[None, string]         = "team.obstacle"
	// SessionOwner is team.Owner.
	SessionOwner Method[string, string] = "team.owner"
)

func (t routeTable) addTeam() {
	on(t, SessionOwner, func(cl *crew.Client, _ context.Context, session string) (string, error) {
		return team.Owner(cl.Store(), session)
	})
	on(t, standing, func(cl *crew.Client, ctx context.Context, _ None) (store.Standing, error) {
		return team.LocalDesk(cl).Standing(ctx)
	})
	on(t, keepStanding, func(cl *crew.Client, ctx context.Context, s store.Standing) (None, error) {
		return None{}, team.LocalDesk(cl).KeepStanding(ctx, s)
	})
	on(t, survey, func(cl *crew.Client, ctx context.Context, reportedMs int64) (team.Survey, error) {
		return team.LocalDesk(cl).Survey(ctx, reportedMs)
	})
	on(t, obstacle, func(cl *crew.Client, ctx context.Context, _ None) (string, error) {
		return team.LocalDesk(cl).Obstacle(ctx)
	})
}

// Standing is what auto-team remembers of the director.
func (c *Client) Standing(ctx context.Context) (store.Standing, error) {
	return Call(ctx, c, standing, None{})
}

// KeepStanding replaces it.
func (c *Client) KeepStanding(ctx context.Context, s store.Standing) error {
	_, err := Call(ctx, c, keepStanding, s)
	return err
}

// Survey is how the director's work stands.
func (c *Client) Survey(ctx context.Context, reportedMs int64) (team.Survey, error) {
	return Call(ctx, c, survey, reportedMs)
}

// Obstacle says why no team can form in the director's directory.
func (c *Client) Obstacle(ctx context.Context) (string, error) { return Call(ctx, c, obstacle, None{}) }
