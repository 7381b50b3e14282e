package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/merge"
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

// Guest is what a node takes from the daemon that it works for. All else is its own machine's.
type Guest struct {
	// Checkout is the path of the project on the daemon's machine, which a brief may name.
	Checkout string
	// Salt makes a secret's mask the same on every machine.
	Salt     string
	Settings config.Config
}

// takeWorkSettings copies those that are about the work, and none that are about a machine.
func takeWorkSettings(to *config.Config, from config.Config) {
	to.Model, to.Check, to.Setup, to.Copy, to.CommandLimit, to.FullTools = from.Model, from.Check, from.Setup, from.Copy, from.CommandLimit, from.FullTools
}

// AsGuest is the daemon's side of ForGuest.
func (e *Environment) AsGuest() Guest {
	g := Guest{Checkout: e.project, Salt: e.salt()}
	takeWorkSettings(&g.Settings, e.cfg)
	return g
}

// ForGuest is a node's environment, in its mirror of a daemon's project unless that is nil.
func (m *Machine) ForGuest(caller api.Caller, mirror *git.Repo, g Guest) (*Environment, error) {
	var project string
	if mirror != nil {
		project = mirror.Root
	}
	e, err := m.environment(caller, project, "")
	e.opened.Store(mirror)
	takeWorkSettings(&e.cfg, g.Settings)
	e.guest, e.launch.FullTools = g, e.cfg.FullTools
	return e, err
}

// Wants reports whether a worker's directory on another machine is still in use.
func (m *Machine) Wants(worker, machine string) (bool, error) {
	record, err := m.Store.Worktree(worker)
	return record.Machine == machine && record.Made && !record.Lost, ignoreNotFound(err)
}

// where calls use with the worktree's directory. If that turns out to be on a machine that is gone, the branch takes what came home.
func (w *worktree) where(ctx context.Context, use func(Directory, Worker) error) error {
	if w.record.Lost {
		return node.ErrGone
	}
	dir := w.here
	if w.record.Machine != "" {
		if w.there == nil {
			w.there, w.hangUp = w.Others.Directory(w.Environment, w.record.Machine, w.run.Worker, w.report)
		}
		dir = w.there
	}
	err := use(dir, Worker{w.run, w.record, w.head})
	if errors.Is(err, node.ErrGone) {
		return cmp.Or(w.loseDirectory(context.WithoutCancel(ctx)), err)
	}
	return err
}

// release lets go of the directory on another machine.
func (w *worktree) release() {
	if w.there != nil {
		w.hangUp()
		w.there = nil
	}
}

// loseDirectory goes on without the directory's machine. Whatever that brings later is never merged.
func (w *worktree) loseDirectory(ctx context.Context) error {
	w.release() // nothing more can come home now
	defer w.Others.Tidy(w.record.Machine)
	branch := git.Heads + w.record.Branch
	head, err := w.repo.Resolve(ctx, branch)
	if err != nil {
		return err
	}
	if tree, err := sentSince(ctx, w.repo, w.record.Worker, head); err != nil {
		return err
	} else if tree != "" && w.record.Unsent {
		commit, err := w.repo.Commit(ctx, tree, stepMessage(w.run, "what had come home when "+w.record.Machine+" was lost"), head)
		if err == nil {
			err = w.repo.MoveRef(ctx, branch, head, commit)
		}
		if err != nil {
			return err
		}
		head = commit
	}
	if w.record.Unsent {
		w.report.Note(fmt.Sprintf("%s was lost under it; if that comes back with later edits, they are kept under %s", w.record.Machine, merge.LateRefs))
	}
	if w.record.Loose {
		w.report.Note("some of its files are in no commit, and stay in " + w.record.Remote)
	}
	if w.record.Unsent || w.record.Loose {
		w.record.Loss = fmt.Sprint(w.attempt.Run, "-", w.attempt.Number)
	}
	w.head, w.record.Lost = head, true
	return w.Store.SaveWorktree(w.record, true)
}

// sentSince is the newest tree that a worker's machine has sent home since its branch came to head, if any.
func sentSince(ctx context.Context, repo *git.Repo, worker, head string) (string, error) {
	if parent, err := repo.Resolve(ctx, merge.SentRefs+worker+"^"); err != nil || parent == "" || parent != head {
		return "", err
	}
	return repo.Tree(ctx, merge.SentRefs+worker)
}

// moveTo has the next make take place on another machine, with all the work that the last has.
func (w *worktree) moveTo(ctx context.Context, machine string) error {
	left := w.record.Machine
	if err := w.keepUncommitted(ctx, "-before-"+run.ShortID(w.run.ID), run.MachineName(left)); err != nil {
		return err
	}
	if left == "" {
		w.record.Made = false
		if err := w.Store.SaveWorktree(w.record, true); err != nil {
			return err
		} else if err := w.repo.RemoveWorktree(ctx, w.record.Dir); err != nil {
			return err
		}
	} else {
		w.release()
		defer w.Others.Tidy(left)
	}
	w.record.Machine, w.record.Made, w.record.Lost, w.record.Unsent = machine, false, false, false
	return w.Store.SaveWorktree(w.record, true)
}
