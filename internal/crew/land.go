package crew

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"troupe/internal/git"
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

// waitingLines are the integration branches that a landing means: the named run's, else the director's own,
// else for the shell the project's only one.
func (cl *Client) waitingLines(ctx context.Context, name string) ([]store.Line, error) {
	st := cl.crew.store
	repo := cl.noticeLanded(ctx)
	lines, err := st.WaitingLines(cl.project)
	if err != nil {
		return nil, err
	}
	if name != "" {
		r, err := cl.Find(name)
		lines = slices.DeleteFunc(lines, func(l store.Line) bool {
			return !slices.ContainsFunc(l.Merges, func(m store.Merge) bool { return m.Worker == r.Worker })
		})
		if err == nil && len(lines) == 0 && r.State != run.Completed {
			err = run.Errorf(run.LandRefused, "%s", WhereWorkIs(r))
		}
		return lines, err
	}
	active, err := st.ActiveOf(cl.Director)
	own := slices.DeleteFunc(slices.Clone(lines), func(l store.Line) bool {
		return !slices.ContainsFunc(active, func(r run.Run) bool { return r.Unlanded == l.Branch })
	})
	if len(own) > 0 || !cl.IsShell() {
		return onCheckedOut(ctx, repo, own), err
	}
	if lines = onCheckedOut(ctx, repo, lines); len(lines) < 2 {
		return lines, err
	}
	var choices []string
	for _, l := range lines {
		choices = append(choices, fmt.Sprintf("%s (%s, on %s)", run.ShortID(l.Merges[0].Run), l.Merges[0].Name, l.Branch))
	}
	return nil, run.Errorf(run.InvalidRequest, "several directors have work here; name one of its runs: %s", strings.Join(choices, " or "))
}

// WhereWorkIs says why a run has nothing to land. It is empty for one that completed in a worktree.
func WhereWorkIs(r run.Run) string {
	name, id := r.Name(), run.ShortID(r.ID)
	switch {
	case r.Worktree == "":
		return fmt.Sprintf("%s has no worktree, so its changes are in your own files; `troupe diff %s` shows them, and how to undo them", name, id)
	case r.Unfinished():
		return fmt.Sprintf("%s has no merged work yet; `troupe wait %s` waits for it", name, id)
	case r.State != run.Completed:
		return fmt.Sprintf("%s did not complete, and has no merged work; `troupe diff %s` shows what it left, and a resume goes on with it", name, id)
	}
	return ""
}

// onCheckedOut narrows lines down to those for the branch that is checked out, if there are any.
func onCheckedOut(ctx context.Context, repo *git.Repo, lines []store.Line) []store.Line {
	if repo == nil || len(lines) < 2 {
		return lines
	}
	branch, _ := repo.Branch(ctx) // the landing reports what is wrong
	if here := slices.DeleteFunc(slices.Clone(lines), func(l store.Line) bool { return l.Onto != branch }); len(here) > 0 {
		return here
	}
	return lines
}

// noticeLanded takes off the board what the user has merged by hand. It returns the repository if it had to look.
// What goes wrong here is for a landing to report.
func (cl *Client) noticeLanded(ctx context.Context) *git.Repo {
	c := cl.crew
	if lines, _ := c.store.WaitingLines(cl.project); len(lines) == 0 {
		return nil
	}
	repo, err := c.openRepo(ctx, cl.Env, cl.project)
	if err == nil {
		if noticed, _ := c.yard.NoticeLanded(ctx, repo); noticed {
			c.changed.Fire()
		}
	}
	return repo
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
