package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"troupe/internal/git"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// checkDir is the worktree in which a project's merge queue runs its checks.
func (m *Machine) checkDir(project string) string {
	return m.worktreeDir(project, "queue-"+run.Digest(project)[:8])
}

func (n *runNode) Verify(ctx context.Context, v node.Verification, report node.Reporter) (verdict node.Verdict, err error) {
	verdict.Fault, err = n.verify(ctx, v, report, func(output string) { verdict.Outputs = append(verdict.Outputs, output) })
	return verdict, err
}

func (n *runNode) verify(ctx context.Context, v node.Verification, report node.Reporter, printed func(string)) (*run.Fault, error) {
	repo, err := n.repo(ctx)
	if err != nil {
		return nil, err
	}
	dir := n.checkDir(n.project)
	release, err := n.locks.take(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer release()
	worktree, err := resetWorktree(ctx, repo, dir, v.Commit)
	if err != nil {
		return nil, err
	}
	if err := worktree.Widen(ctx, v.Base); err != nil {
		return nil, err
	}
	if _, err := copyInto(ctx, repo, v.Rules.Copy, dir); err != nil {
		return nil, err
	}
	fault, err := n.setUp(ctx, repo, dir, v.Slot, v.Rules, report)
	for i := 0; i < len(v.Checks) && fault == nil && err == nil; i++ {
		check := v.Checks[i]
		report.Activity("checking: " + check.Command)
		if err := makeDir(dir, check.Dir); err != nil {
			result := run.CommandResult{Failure: fmt.Sprintf("has no directory to run in (%v)", err)}
			return &run.Fault{Code: run.CheckFailed, Command: check, Result: result}, nil
		}
		var result run.CommandResult
		result, err = n.inWorktree(repo, dir, filepath.Join(dir, check.Dir)).Run(ctx, n.Leashes, v.Slot, check.Command, v.Rules.Limit)
		if printed(result.Output); err == nil && result.Failure != "" {
			fault = &run.Fault{Code: run.CheckFailed, Command: check, Result: result}
		}
	}
	return fault, err
}

// resetWorktree leaves nothing of an earlier check, whose build output could make a broken commit pass.
func resetWorktree(ctx context.Context, repo *git.Repo, dir, commit string) (*git.Worktree, error) {
	if w, err := repo.Worktree(dir); err == nil && w.Reset(ctx, commit) == nil {
		return w, nil
	}
	w, err := repo.AddWorktree(ctx, dir, "--detach", commit)
	if err == nil {
		_, err = w.Load(ctx, commit)
	}
	return w, err
}

func (e *Environment) setUp(ctx context.Context, repo *git.Repo, root string, slot int, rules run.Rules, report node.Reporter) (*run.Fault, error) {
	if rules.Setup == "" {
		return nil, nil
	}
	report.Activity("setting up: " + rules.Setup)
	return e.command(ctx, e.inWorktree(repo, root, root), slot, run.SetupFailed, run.Check{Command: rules.Setup}, rules.Limit)
}

// command runs a setup or a check in the sandbox. An error means that there is no verdict.
func (e *Environment) command(ctx context.Context, place worker.Place, slot int, code run.Code, c run.Check, limit time.Duration) (*run.Fault, error) {
	result, err := place.Run(ctx, e.Leashes, slot, c.Command, limit)
	if err != nil || result.Failure == "" {
		return nil, err
	}
	return &run.Fault{Code: code, Command: c, Result: result}, nil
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
