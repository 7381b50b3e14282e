package merge

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// checksFor is the project's check, and those of the merges, each once.
func (s Site) checksFor(merges []store.Merge) []store.Check {
	checks := Plan{Rules: s.Rules}.Checks()
	for _, m := range merges {
		for _, check := range m.Checks {
			if m.Fate == store.Waiting && !slices.Contains(checks, check) {
				checks = append(checks, check)
			}
		}
	}
	return checks
}

// verify runs the setup and the checks on a commit, in the queue's own worktree. The caller has the queue's turn.
func (w *lineWork) verify(ctx context.Context, commit string, checks []store.Check) (*Fault, error) {
	site := w.site
	if last := len(w.line.Merges) - 1; last >= 0 && site.Setup == "" && len(site.Copy) == 0 {
		site.Setup, site.Copy = w.line.Merges[last].Setup, w.line.Merges[last].Copy // their checks outlive the settings
	}
	if len(checks) == 0 && site.Setup == "" {
		return nil, nil
	}
	dir := w.yard.queueDir(site.Repo.Root)
	worktree, err := site.resetWorktree(ctx, dir, commit)
	if err != nil {
		return nil, err
	}
	if err := worktree.Widen(ctx, cmp.Or(w.head, w.line.Base())); err != nil {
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
func (s Site) resetWorktree(ctx context.Context, dir, commit string) (*git.Worktree, error) {
	if w, err := s.Repo.Worktree(dir); err == nil && w.Reset(ctx, commit) == nil {
		return w, nil
	}
	w, err := s.Repo.AddWorktree(ctx, dir, "--detach", commit)
	if err == nil {
		_, err = w.Load(ctx, commit)
	}
	return w, err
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
