package merge

import (
	"context"
	"errors"
	"slices"
	"time"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Rules are a project's settings for making a worktree ready and checking it.
type Rules struct {
	Setup string   `json:"setup,omitempty"`
	Copy  []string `json:"copy,omitempty"`
	Check string   `json:"check,omitempty"`
	// Limit bounds the setup, and each check.
	Limit time.Duration `json:"limit"`
}

// Plan is what a spawn fixes, so that nothing a worker writes can change it.
type Plan struct {
	Rules
	// Line is the integration branch's id, and Onto the user's branch under it.
	Line string `json:"line"`
	Onto string `json:"onto"`
	// Prefix starts the names of troupe's branches.
	Prefix string `json:"prefix"`
	// Own is the run's own check, if it has a command. Its Dir is where the worker works.
	Own store.Check `json:"own"`
	// TeamCheck is the user's command for all the work of a team. It runs where Own does.
	TeamCheck string `json:"teamCheck,omitempty"`
	Repairs   int    `json:"repairs"`
}

// Checks are the project's, the team's and the run's own, each once.
func (p Plan) Checks() (checks []store.Check) {
	for _, check := range []store.Check{{Command: p.Check}, {Command: p.TeamCheck, Dir: p.Own.Dir}, p.Own} {
		if check.Command != "" && !slices.Contains(checks, check) {
			checks = append(checks, check)
		}
	}
	return checks
}

// Site is a checkout, and the means to run commands for it.
type Site struct {
	Rules
	Repo  *git.Repo
	Shell Shell
	// Tell is told what is being waited for.
	Tell func(activity string)
}

// Shell runs a project's commands in the sandbox.
type Shell interface {
	// Run runs a command in dir. It may write under root. An error means that there is no verdict.
	Run(ctx context.Context, command, root, dir string, limit time.Duration) (Ran, error)
	// Key is the same for two shells in which a command would do the same.
	Key() string
}

// Ran is how a command went.
type Ran struct {
	// Failure is empty if it passed, and otherwise goes on from its name, as in "exited with 1".
	Failure string
	// Output is the end of what it printed.
	Output string
	// Hint names a setting that may be to blame.
	Hint string
}

// NewPlan plans work on a director's integration branch for the branch that is checked out.
func NewPlan(ctx context.Context, repo *git.Repo, director string) (Plan, error) {
	if err := repo.CheckVersion(ctx); err != nil {
		return Plan{}, err
	}
	onto, err := repo.Branch(ctx)
	if err != nil {
		return Plan{}, err
	}
	if onto == "" {
		return Plan{}, run.Errorf(run.InvalidRequest,
			"no branch is checked out in %s, so work in a worktree would have nowhere to land; switch to one", repo.Root)
	}
	head, err := repo.Resolve(ctx, git.Heads+onto)
	if err == nil && head == "" {
		err = run.Errorf(run.InvalidRequest, "%s has no commit yet for a worktree to start from; make one, or go without a worktree", onto)
	}
	plan := Plan{Line: run.Digest(repo.Root, director, onto), Onto: onto, Prefix: branchPrefix}
	if taken, _ := repo.Resolve(ctx, git.Heads+"troupe"); taken != "" { // git allows no branch below another
		plan.Prefix = sparePrefix
	}
	return plan, err
}

// line is the plan's integration branch, which is stored only once it has had a merge.
func (y *Yard) line(project string, plan Plan) (store.Line, error) {
	line, err := y.store.Line(plan.Line)
	if errors.Is(err, store.ErrNotFound) {
		return store.Line{ID: plan.Line, Project: project, Onto: plan.Onto, Branch: plan.Prefix + slug(plan.Onto) + "-" + plan.Line[:suffix]}, nil
	}
	return line, err
}

// suffix is how many characters at the end of an integration branch's name make it unique.
const suffix = 6
