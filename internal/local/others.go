package local

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/secrets"
)

// Others are the other machines. Each call is for the environment's project.
type Others interface {
	// Offer does not wait. With a machine, only that one may take the run; with pinned, only until it is gone.
	Offer(e *Environment, r run.Run, machine string, pinned bool) node.Offer
	// Resolve has one that may take the run give it its models, or fails with node.ErrNoMachine. With patient set it waits for one.
	Resolve(ctx context.Context, e *Environment, r *run.Run, hints api.ModelHints, patient bool) error
	// Directory is a worker's on a machine, until release. Its calls fail with node.ErrGone once that machine is.
	Directory(e *Environment, machine, worker string, report node.Reporter) (_ Directory, release func())
	// Verify fails with node.ErrNoMachine if there is none whose verdict would count, and Spare counts those that are free.
	Verify(ctx context.Context, e *Environment, v node.Verification, report node.Reporter) (node.Verdict, error)
	Spare(ctx context.Context, e *Environment, rules run.Rules) int
	Ping(ctx context.Context, e *Environment, machine string, model run.Model) (dsh.Exchange, error)
	// Tidy has a machine remove, in the background, the directories that no record wants.
	Tidy(machine string)
}

// Offer makes the environment an engine.Environment.
func (e *Environment) Offer(r run.Run, machine string, pinned bool) node.Offer {
	return e.Others.Offer(e, r, machine, pinned)
}

// StaysHere says why the project's work cannot be done on another machine, and is nil if it can.
func (e *Environment) StaysHere(ctx context.Context, rules run.Rules) error {
	stays := func(why string, args ...any) error {
		return fmt.Errorf("%w, as %s", node.ErrNoMachine, fmt.Sprintf(why, args...))
	}
	repo, err := e.Repo(ctx)
	if err != nil {
		return err
	}
	// That reads the whole index, and a spawn asks twice: to admit the run, and to offer it.
	if last := e.travelled.Load(); last == nil || time.Since(*last) > time.Second {
		if needs, err := repo.NeedsCheckout(ctx); err != nil {
			return err
		} else if needs != "" {
			return stays("the repository has %s", needs)
		}
		e.travelled.Store(new(time.Now()))
	}
	if len(rules.Copy) == 0 {
		return nil
	} else if len(e.cfg.Machines.Copy) == 0 {
		return stays("the project has `copy` files, and `machines.copy` in %s names no machine that may get them", e.SettingsFile())
	}
	paths, err := repo.Ignored(ctx, rules.Copy)
	if found := e.findKey(repo.Root, paths); found != nil {
		return stays("%v", found)
	}
	return err
}

// findKey fails if one of the files from `copy` holds a provider key.
func (e *Environment) findKey(dir string, paths []string) error {
	for _, path := range paths {
		if text := string(secrets.ReadTarget(filepath.Join(dir, path), maxNewFile)); e.MaskKeys(text) != text {
			return fmt.Errorf("`copy` brings %q, which holds your provider key", path)
		}
	}
	return nil
}

// CopyTo writes the files that `copy` would bring to a worktree into an empty directory. It fails if they may not be sent.
func (e *Environment) CopyTo(ctx context.Context, globs []string, dir string) error {
	repo, err := e.Repo(ctx)
	if err != nil {
		return err
	}
	paths, err := copyInto(ctx, repo, globs, dir)
	return cmp.Or(err, e.findKey(dir, paths))
}

// ScratchDir is a new directory that no worker can read.
func (m *Machine) ScratchDir() (string, error) { return m.spares().newDir() }
