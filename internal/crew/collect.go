package crew

import (
	"context"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/run"
)

// Collect removes the project's worktrees that hold nothing, and says why the others stay.
func (cl *Client) Collect(ctx context.Context) ([]merge.Swept, error) {
	cl.noticeLanded(ctx)
	repo, err := cl.crew.openRepo(ctx, cl.Env, cl.project)
	if err != nil {
		return nil, run.Errorf(run.InvalidRequest, "%s: %v; run this in the project to clean up", cl.project, err)
	}
	return cl.crew.collect(ctx, repo)
}

func (c *Crew) collect(ctx context.Context, repo *git.Repo) ([]merge.Swept, error) {
	return c.yard.Collect(ctx, repo, func(worker string) string {
		if newest, err := c.newestOf([]string{worker}); err == nil && newest[0].Unfinished() {
			return "its worker has not finished"
		}
		return ""
	})
}
