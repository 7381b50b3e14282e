package directors

import (
	"context"
	"errors"
	"slices"

	"troupe/internal/run"
	"troupe/internal/store"
)

// ToPush are the user's branches that a landing would move. If nothing waits they are those of the named run's work,
// or of the last landing, so that a push which failed can be repeated.
func (cl *Client) ToPush(ctx context.Context, name string) (names []string, _ error) {
	branches, err := cl.ToLand(ctx, name)
	if err == nil && len(branches) == 0 {
		branches, err = cl.lastLanded(name)
	}
	for _, b := range branches {
		if b.Uncommitted() {
			return nil, run.Errorf(run.InvalidRequest,
				"work that started from your uncommitted files lands in them, so it has no commit to push; land it without --pr, or name a run of another branch")
		} else if !slices.Contains(names, b.Onto) {
			names = append(names, b.Onto)
		}
	}
	return names, err
}

func (cl *Client) lastLanded(name string) (branches []store.Integration, _ error) {
	st := cl.reg.store
	r, err := st.NewestLanding(cl.Project)
	if name != "" {
		r, err = cl.Use(name, run.InvalidRequest)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	last, err := st.LastMerge(r.Worker)
	if err != nil {
		return nil, err
	} else if last.State == store.Landed {
		r.Landings = []run.Landing{{Integration: last.Integration}}
	}
	for _, landing := range r.Landings {
		b, err := st.Integration(landing.Integration)
		if err != nil {
			return nil, err
		}
		branches = append(branches, b)
	}
	return branches, nil
}
