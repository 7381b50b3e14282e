package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"troupe/internal/git"
	"troupe/internal/guard"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// checkDir is the worktree in which a project's merge queue runs its checks.
func (m *Machine) checkDir(project string) string {
	return m.worktreeDir(project, "queue-"+run.Digest(project)[:8])
}

// checker has the queue's worktree to itself.
type checker struct {
	*Environment
	repo   *git.Repo
	dir    string
	report node.Reporter
	// tree is set by prepare, and touched once a step has run in it.
	tree    cleanTree
	touched bool
}

func (n *runNode) Verify(ctx context.Context, v node.Verification, report node.Reporter) (node.Verdict, error) {
	if v.Elsewhere || n.cfg.Workers == 0 {
		if verdict, err := n.Others.Verify(ctx, n.Environment, v, report); v.Elsewhere || !errors.Is(err, node.ErrNoMachine) {
			return verdict, err
		}
	}
	return n.VerifyHere(ctx, v, report)
}

func (n *runNode) Spare(ctx context.Context, rules run.Rules) int {
	return n.Others.Spare(ctx, n.Environment, rules)
}

// VerifyHere runs the checks in the queue's worktree.
func (e *Environment) VerifyHere(ctx context.Context, v node.Verification, report node.Reporter) (node.Verdict, error) {
	repo, err := e.Repo(ctx)
	if err != nil {
		return node.Verdict{}, err
	}
	t := &checker{Environment: e, repo: repo, dir: e.checkDir(e.project), report: report}
	release, err := e.locks.take(ctx, t.dir)
	if err != nil {
		return node.Verdict{}, err
	}
	defer release()
	verdict, rewrites, err := t.run(ctx, v)
	if err == nil && verdict.Fault == nil {
		verdict.Fault, err = t.judgeRewrites(ctx, v, rewrites)
	}
	return verdict, err
}

// run runs the setup and the checks on a clean copy of the commit, until one fails. It also returns the tracked files that they changed.
func (t *checker) run(ctx context.Context, v node.Verification) (verdict node.Verdict, rewrites map[string]rewrite, _ error) {
	err := t.clean(ctx, v)
	if err == nil {
		err = t.provideCrates(ctx, v)
	}
	if err != nil {
		return verdict, nil, err
	}
	var steps []run.Fault
	if v.Rules.Setup != "" {
		steps = append(steps, run.Fault{Code: run.SetupFailed, Command: run.Check{Command: v.Rules.Setup}})
	}
	for _, check := range v.Checks {
		steps = append(steps, run.Fault{Code: run.CheckFailed, Command: check})
	}
	rewrites = map[string]rewrite{}
	for _, step := range steps {
		began := time.Now()
		var counter guard.Counter
		if step.Result, err = t.step(ctx, v, step, &counter); err != nil {
			return verdict, nil, err
		}
		if step.Code == run.CheckFailed {
			verdict.Counts = append(verdict.Counts, counter.Count(guard.Reports(t.dir, began)))
		}
		edited, err := t.tree.Edited(ctx)
		for file, content := range edited {
			if first, ok := rewrites[file]; ok {
				rewrites[file] = rewrite{content, first.by}
			} else {
				rewrites[file] = rewrite{content, step}
			}
		}
		if step.Result.Failure != "" {
			verdict.Fault = &step
			break
		} else if err != nil {
			return verdict, nil, err
		}
	}
	return verdict, rewrites, nil
}

func (t *checker) prepare(ctx context.Context, v node.Verification) (*git.Worktree, error) {
	err := t.clean(ctx, v)
	return t.tree.Worktree, err
}

func (t *checker) clean(ctx context.Context, v node.Verification) error {
	worktree, err := resetWorktree(ctx, t.repo, t.dir, v.Commit)
	if err != nil {
		return err
	}
	if err := worktree.Widen(ctx, v.Base); err != nil {
		return err
	}
	copied, err := copyInto(ctx, t.repo, v.Rules.Copy, t.dir)
	if err != nil {
		return err
	}
	t.tree, t.touched = cleanTree{worktree, user{t.project, true}, t.dir, copied}, false
	return t.placeIn("").ForgetBuilds()
}

// step runs the setup or a check. An error means that there is no verdict.
func (t *checker) step(ctx context.Context, v node.Verification, step run.Fault, output io.Writer) (result run.CommandResult, runErr error) {
	touched := t.touched
	if t.touched = true; touched || step.Code != run.SetupFailed {
		return t.execute(ctx, v, step, output)
	}
	err := t.install(ctx, t.tree, step.Command.Command, func() bool {
		result, runErr = t.execute(ctx, v, step, output)
		return runErr == nil && result.Failure == ""
	})
	return result, cmp.Or(runErr, err)
}

func (t *checker) execute(ctx context.Context, v node.Verification, step run.Fault, output io.Writer) (run.CommandResult, error) {
	doing := "checking: "
	if step.Code == run.SetupFailed {
		doing = "setting up: "
	}
	t.report.Activity(doing + step.Command.Command)
	if err := makeDir(t.dir, step.Command.Dir); err != nil {
		return run.CommandResult{Failure: fmt.Sprintf("has no directory to run in (%v)", err)}, nil
	}
	place := t.placeIn(step.Command.Dir)
	place.Setup = step.Code == run.SetupFailed
	return place.Run(ctx, t.Leashes, v.Slot, step.Command.Command, v.Rules.Limit, output)
}

func (t *checker) placeIn(subdir string) worker.Place {
	place := t.inWorktree(t.repo, t.dir, filepath.Join(t.dir, subdir))
	place.Queue = true
	return place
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
	place.Setup = code == run.SetupFailed
	result, err := place.Run(ctx, e.Leashes, slot, c.Command, limit, io.Discard)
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
