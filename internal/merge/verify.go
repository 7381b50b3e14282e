package merge

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/run"
	"troupe/internal/store"
)

// checksFor is the project's check, and those of the merges, each once.
func (s Site) checksFor(merges []store.Merge) []store.Check {
	checks := []store.Check{{Command: s.Check}}
	for _, m := range merges {
		if m.Fate == store.Waiting && !slices.Contains(checks, m.Check) {
			checks = append(checks, m.Check)
		}
	}
	return slices.DeleteFunc(checks, func(c store.Check) bool { return c.Command == "" })
}

// verify runs the setup and the checks on a commit, in the queue's own worktree. The caller has the queue's turn.
func (y *Yard) verify(ctx context.Context, site Site, commit string, checks []store.Check) (*Fault, error) {
	if len(checks) == 0 && site.Setup == "" {
		return nil, nil
	}
	dir := y.queueDir(site.Repo.Root)
	if err := site.resetWorktree(ctx, dir, commit); err != nil {
		return nil, err
	}
	if _, err := site.copyInto(ctx, dir); err != nil {
		return nil, err
	}
	fault, err := site.setUp(ctx, dir)
	for i := 0; i < len(checks) && fault == nil && err == nil; i++ {
		site.Tell("checking: " + checks[i].Command)
		fault, err = site.command(ctx, run.CheckFailed, dir, checks[i])
	}
	return fault, err
}

// resetWorktree leaves nothing of an earlier check, whose build output could make a broken commit pass.
func (s Site) resetWorktree(ctx context.Context, dir, commit string) error {
	if w, err := s.Repo.Worktree(dir); err == nil && w.Reset(ctx, commit) == nil {
		return nil
	}
	w, err := s.Repo.AddWorktree(ctx, dir, "--detach", commit)
	if err != nil {
		return err
	}
	_, err = w.Load(ctx, commit)
	return err
}

func (s Site) setUp(ctx context.Context, root string) (*Fault, error) {
	if s.Setup == "" {
		return nil, nil
	}
	s.Tell("setting up: " + s.Setup)
	return s.command(ctx, run.SetupFailed, root, store.Check{Command: s.Setup})
}

func (s Site) command(ctx context.Context, code run.Code, root string, c store.Check) (*Fault, error) {
	if err := makeDir(root, c.Dir); err != nil {
		return &Fault{Code: code, Command: c, Ran: Ran{Failure: fmt.Sprintf("has no directory to run in (%v)", err)}}, nil
	}
	ran, err := s.Shell.Run(ctx, c.Command, root, filepath.Join(root, c.Dir), s.Limit)
	if err != nil || ran.Failure == "" {
		return nil, err
	}
	return &Fault{Code: code, Command: c, Ran: ran}, nil
}

// makeDir makes a directory of a worktree, which has none for one of the user's that git tracks nothing in.
func makeDir(worktree, dir string) error {
	root, err := os.OpenRoot(worktree)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.MkdirAll(filepath.Clean(dir), 0o755)
}
