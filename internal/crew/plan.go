package crew

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/config"
	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/run"
)

// plan decides whether a run has a worktree, and if so moves it there and fixes its checks.
// The repository is returned for a worker that is new.
func (cl *Client) plan(ctx context.Context, req SpawnRequest, r *run.Run, cfg config.Config) (*merge.Plan, *git.Repo, error) {
	after, err := cl.dependencies(req.After)
	if err != nil {
		return nil, nil, err
	}
	for _, dependency := range after {
		r.After = append(r.After, dependency.ID)
	}
	after = slices.DeleteFunc(after, func(dependency run.Run) bool { return dependency.Worktree == "" })
	wanted := r.Worktree != "" || req.Check != "" || !r.HasSession && (cfg.Check != "" || len(after) > 0)
	if req.Worktree != nil {
		wanted = *req.Worktree
	}
	switch {
	case !wanted && req.Check != "":
		return nil, nil, run.Errorf(run.InvalidRequest, "a check guards a merge, so it needs a worktree; allow one, or leave out the check")
	case r.HasSession && wanted != (r.Worktree != ""):
		return nil, nil, run.Errorf(run.InvalidRequest,
			"a resumed worker stays in %s, so it cannot gain or lose a worktree or its check; start a new run", r.Dir)
	case !wanted:
		return nil, nil, nil
	}
	var plan merge.Plan
	var repo *git.Repo
	if r.HasSession {
		err = cl.crew.store.Plan(r.Previous, &plan)
	} else {
		plan, repo, err = cl.newPlan(ctx, r)
	}
	if err == nil {
		err = cl.crew.followDependencies(&plan, after, r.HasSession)
	}
	if req.Answers == "" {
		plan.Rules, plan.Repairs = rulesOf(cfg), cfg.Repairs
	}
	plan.Own.Command, plan.TeamCheck = cmp.Or(req.Check, plan.Own.Command), cmp.Or(req.TeamCheck, plan.TeamCheck)
	return &plan, repo, err
}

func (cl *Client) newPlan(ctx context.Context, r *run.Run) (merge.Plan, *git.Repo, error) {
	repo, err := cl.crew.openRepo(ctx, cl.Env, r.Project)
	if errors.Is(err, git.ErrNoRepository) {
		err = run.Errorf(run.InvalidRequest,
			"%s is not in a git repository, and a worktree needs one; run `git init` and commit, or go without a worktree and a check", r.Dir)
	}
	if err != nil {
		return merge.Plan{}, nil, run.AsError(err, run.InvalidRequest)
	}
	plan, err := merge.NewPlan(ctx, repo, r.Director)
	if err != nil {
		return plan, nil, run.AsError(err, run.InvalidRequest)
	}
	plan.Own.Dir = strings.TrimPrefix(strings.TrimPrefix(r.Dir, r.Project), "/")
	r.Worktree = cl.crew.yard.WorktreeDir(r.Project, r.Worker)
	r.Dir = filepath.Join(r.Worktree, plan.Own.Dir)
	return plan, repo, nil
}

// followDependencies puts a plan on the integration branch where their work is, or will be.
func (c *Crew) followDependencies(plan *merge.Plan, after []run.Run, fixed bool) error {
	for _, dependency := range after {
		newest, err := c.store.NewestOfSession(dependency.Session)
		if err != nil {
			return err
		}
		if !newest.Unfinished() && newest.Unlanded == "" && dependency.Unlanded == "" {
			continue
		}
		var theirs merge.Plan
		if err := c.store.Plan(dependency.ID, &theirs); err != nil {
			return err
		}
		if fixed && theirs.Line != plan.Line {
			return run.Errorf(run.InvalidRequest,
				"the work of %s goes to another integration branch than this run's; land it first", dependency.Name())
		}
		plan.Line, plan.Onto, fixed = theirs.Line, theirs.Onto, true
	}
	return nil
}
