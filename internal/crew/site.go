package crew

import (
	"context"
	"os"
	"time"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// commitLimit bounds the git work at a run's end, which a kill does not cancel.
const commitLimit = 10 * time.Minute

// git is the git of a client's environment.
func (c *Crew) git(env dsh.Env) (git.Git, error) {
	program := env.LookPath("git", "/")
	if program == "" {
		return git.Git{}, run.Errorf(run.SetupFailed, "git is not on PATH; install it")
	}
	return git.New(program, env.List(), c.gitLock.take(c.ctx, c.home.Join("git.lock"))), nil
}

// ownEnv stands in for a director's environment when its run has to be wound up without it.
func ownEnv() dsh.Env { return dsh.ParseEnv(os.Environ()) }

func (c *Crew) openRepo(ctx context.Context, env dsh.Env, project string) (*git.Repo, error) {
	g, err := c.git(env)
	if err != nil {
		return nil, err
	}
	return g.Open(ctx, project)
}

func rulesOf(cfg config.Config) merge.Rules {
	return merge.Rules{Setup: cfg.Setup, Copy: cfg.Copy, Check: cfg.Check, Limit: cfg.CommandLimit}
}

// site is the run's project, for merging.
func (l *liveRun) site() (merge.Site, error) {
	repo, err := l.crew.openRepo(l.crew.ctx, l.place.Launch.Env, l.Project)
	if err != nil {
		return merge.Site{}, err
	}
	l.place.Worktree = &worker.Worktree{Root: l.Worktree, Checkout: repo.Root, GitDir: repo.Common}
	return merge.Site{Rules: rulesOf(l.place.Config), Repo: repo, Shell: shell{l, l.place}, Tell: l.tell}, nil
}
