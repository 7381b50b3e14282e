package directors

import (
	"context"
	"slices"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/store"
)

// ToPush are the user's branches that a landing would move. If nothing waits they are those on which the named run's work has landed,
// so that a push which failed can be repeated. Without a name troupe never guesses, since a model may have landed last.
func (cl *Client) ToPush(ctx context.Context, name string) (branches []api.Branch, _ error) {
	waiting, err := cl.ToLand(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, b := range waiting {
		branches = append(branches, api.Branch{Project: cl.Project, Name: b.Onto, Run: b.Merges[0].Run, Waiting: b.Branch, Uncommitted: b.Uncommitted()})
	}
	if name == "" {
		return branches, nil
	}
	r, err := cl.Use(name, run.InvalidRequest)
	if err != nil || len(branches) > 0 && r.Kind != run.KindLead {
		return branches, err
	}
	landed, err := cl.landedBy(r)
	for _, m := range landed {
		b, err := cl.reg.store.IntegrationNames(m.Integration)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(branches, func(listed api.Branch) bool { return listed.Name == b.Onto }) {
			branches = append(branches, api.Branch{Project: cl.Project, Name: b.Onto, Run: m.Run, Uncommitted: b.Uncommitted()})
		}
	}
	return branches, err
}

// landedBy is a worker's last merge if that has landed, or all that have of a Lead's team.
func (cl *Client) landedBy(r run.Run) ([]store.Merge, error) {
	if r.Kind == run.KindLead {
		return cl.reg.store.LandedOf(r.DirectorName())
	}
	last, err := cl.reg.store.LastMerge(r.Worker)
	if last.State != store.Landed {
		return nil, err
	}
	return []store.Merge{last}, err
}
