package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"troupe/internal/git"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// Directory is the part of a worktree that is on the worker's machine: its files, and what runs in them.
// The branch and the record are the daemon's, and come with each call. A call that is cut short can be made again in the next attempt.
type Directory interface {
	// Exists reports whether git still knows the directory.
	Exists(ctx context.Context, w Worker) (bool, error)
	// SetAside adds a suffix to the directory's name. It returns where that is, or nothing if there is none.
	SetAside(ctx context.Context, w Worker, suffix string) (string, error)
	// Make checks out a commit, in place of whatever is there.
	Make(ctx context.Context, w Worker, m Making) (Provision, error)
	// Load brings the files from the worker's head to a commit.
	Load(ctx context.Context, w Worker, l Loading) error
	// Provide runs `copy` and `setup`, and builds a Rust project's dependencies. What it returns counts also with an error.
	Provide(ctx context.Context, w Worker, slot int) (Provision, error)
	// Stage makes a tree of the files, which the daemon's repository then has.
	Stage(ctx context.Context, w Worker, s Staging) (Staged, error)
	Open(ctx context.Context, w Worker, o Opening) (node.Session, error)
}

// Worker is all that a Directory is told of whose it is.
type Worker struct {
	// Run has the current attempt.
	Run    run.Run
	Record store.Worktree
	Head   string
}

// Making is a commit to check out, and the instruction files to add to it.
type Making struct {
	Commit       string
	Instructions map[string][]byte
}

// Loading is a commit to load, and the files that no commit has, which it must not overwrite.
type Loading struct {
	Commit string
	Loose  []string
}

// Provision is what troupe has written in a directory, so that it does not pass for the worker's work.
type Provision struct {
	// Dir is where the directory is, as a user reads it.
	Dir      string
	Provided map[string]string
	Copied   []string
	// Fault is that of the setup.
	Fault *run.Fault
}

// Staging has the paths that the worker has confirmed, and those that its director has.
type Staging struct {
	Confirmed, ByDirector []string
}

// Staged is a directory's work, and all that this lacks.
type Staged struct {
	Tree                string
	Ignored, Submodules []string
	// LeftOut has the reason for each other path.
	LeftOut map[string]reason
}

// Loose are the files that only the directory has.
func (s Staged) Loose() []string {
	files := slices.Concat(s.Ignored, s.Submodules)
	for path, why := range s.LeftOut {
		if why != emptyDir {
			files = append(files, path)
		}
	}
	slices.Sort(files)
	return files
}

// Opening is a session to open, and what asks its worker for a commit's message.
type Opening struct {
	node.SessionSpec
	Commit string
	// Staging is for the files that another machine sends home meanwhile.
	Staging Staging
}

// directory is a Directory on this machine.
type directory struct {
	*Environment
	repo   *git.Repo
	report node.Reporter
	// onFence is given what frees a session.
	onFence func(cleanup func())
}

// Directory is for the worktrees of the environment's project.
func (e *Environment) Directory(ctx context.Context, report node.Reporter, onFence func(cleanup func())) (Directory, error) {
	repo, err := e.Repo(ctx)
	return directory{e, repo, report, onFence}, err
}

func (d directory) Exists(_ context.Context, w Worker) (bool, error) {
	_, err := d.repo.Worktree(w.Run.Worktree)
	return err == nil, nil
}

func (d directory) SetAside(_ context.Context, w Worker, suffix string) (string, error) {
	dir := w.Run.Worktree
	if !exists(dir) {
		return "", nil
	}
	return dir + suffix, os.Rename(dir, dir+suffix)
}

func (d directory) Make(ctx context.Context, w Worker, m Making) (p Provision, _ error) {
	p.Dir = w.Run.Worktree
	empty, err := d.checkOut(ctx, w, m.Commit)
	if d.noteEmpty(empty); err != nil {
		return p, err
	}
	if !provides(w.Run) { // otherwise that goes first
		d.prepareCheckout(w)
	}
	return p, writeInstructions(m.Instructions, &p)
}

func (d directory) Load(ctx context.Context, w Worker, l Loading) error {
	tree, err := d.repo.Worktree(w.Run.Worktree)
	if err == nil {
		err = d.moveAside(ctx, w, l)
	}
	if err != nil {
		return err
	}
	empty, err := tree.Load(ctx, l.Commit)
	d.noteEmpty(empty)
	return err
}

func (d directory) noteEmpty(submodules []string) {
	if len(submodules) > 0 {
		d.report.Note("the submodule " + render.List(submodules) + " was empty in the worktree, as in your checkout; `git submodule update --init` fills it")
	}
}

func (d directory) Provide(ctx context.Context, w Worker, slot int) (Provision, error) {
	p := Provision{Provided: map[string]string{}, Copied: w.Record.Copied}
	maps.Copy(p.Provided, w.Record.Provided)
	tree, err := d.repo.Worktree(w.Run.Worktree)
	var before map[string]string
	if err == nil && w.Record.Made {
		before, err = looseIn(ctx, tree, w.Run.Worktree)
	} else if err == nil {
		defer d.prepareCheckout(w)
	}
	if err != nil {
		return p, err
	}
	copied, err := copyInto(ctx, d.repo, w.Run.Merge.Copy, w.Run.Worktree)
	if err != nil {
		return p, err
	}
	var setupErr, installErr error
	setUp := func() bool {
		p.Fault, setupErr = d.setUp(ctx, d.repo, w.Run.Worktree, slot, w.Run.Merge.Rules, d.report)
		return p.Fault == nil && setupErr == nil
	}
	if w.Record.Made { // a worker has been here
		setUp()
	} else {
		clean := cleanTree{tree, user{project: d.project}, w.Run.Worktree, copied}
		if installErr = d.install(ctx, clean, w.Run.Merge.Setup, setUp); cmp.Or(installErr, setupErr) == nil && p.Fault == nil {
			installErr = d.provideCrates(ctx, clean, w.Run, slot)
		}
	}
	after, err := looseIn(context.WithoutCancel(ctx), tree, w.Run.Worktree)
	for _, path := range changedSince(before, after) {
		p.Provided[path] = after[path]
	}
	p.Copied = append(p.Copied, copied...)
	return p, cmp.Or(setupErr, installErr, err)
}

func looseIn(ctx context.Context, tree *git.Worktree, dir string) (map[string]string, error) {
	staged, err := tree.Peek(ctx, none)
	if err != nil {
		return nil, err
	}
	loose, _ := looseFiles(dir, staged)
	if !staged.HasSubmodules {
		return loose, nil
	}
	_, err = tree.EditedSubmodules(ctx, func(path string) bool {
		loose[path] = stamp(dir + "/" + path)
		return true
	})
	return loose, err
}

func (d directory) Stage(ctx context.Context, w Worker, s Staging) (result Staged, _ error) {
	tree, err := d.repo.Worktree(w.Run.Worktree)
	if err != nil {
		return result, err
	}
	screen := d.screenFor(w.Run, w.Record, s)
	staged, err := tree.Screened(screen.pass).Stage(ctx, isWork(w.Record))
	if err == nil {
		result, err = d.accountFor(ctx, w, staged, screen)
	}
	if err == nil && staged.HasSubmodules {
		result.Submodules, err = tree.EditedSubmodules(ctx, isProvided(w.Record))
	}
	return result, err
}

// Peek is the tree that Stage would make, of a directory in which a worker may be writing.
func (e *Environment) Peek(ctx context.Context, w Worker, s Staging) (string, error) {
	repo, err := e.Repo(ctx)
	if err != nil {
		return "", err
	}
	tree, err := repo.Worktree(w.Record.Dir)
	if err != nil {
		return "", err
	}
	staged, err := tree.Screened(e.screenFor(w.Run, w.Record, s).pass).Peek(ctx, isWork(w.Record))
	return staged.Tree, err
}

// accountFor finds all that the staged tree lacks, and notes what it has that the director may not expect.
func (d directory) accountFor(ctx context.Context, w Worker, staged git.Staged, screen *screen) (Staged, error) {
	s := Staged{Tree: staged.Tree, LeftOut: screen.leftOut}
	loose, strays := looseFiles(w.Run.Worktree, staged)
	trackedDirs := sync.OnceValues(func() ([]string, error) { return d.repo.Dirs(ctx, w.Record.Base) })
	for _, path := range changedSince(w.Record.Provided, loose) {
		why, stray := strays[path]
		switch {
		case screen.covers(path):
		case why == emptyDir:
			// One that git tracks has lost its files, or is a submodule. troupe itself makes the one in which the worker starts.
			tracked, err := trackedDirs()
			if err != nil {
				return s, err
			}
			if !slices.Contains(tracked, path) && path != filepath.Clean(w.Run.Merge.Subdir) {
				s.LeftOut[path+"/"] = why
			}
		case stray:
			s.LeftOut[path] = why
		default:
			s.Ignored = append(s.Ignored, path)
		}
	}
	for _, group := range byReason(screen.letIn) {
		d.report.Note(fmt.Sprintf("committed all the same: %s (%s)", &group.Files, group.Reason))
	}
	return s, nil
}

func (d directory) Open(ctx context.Context, w Worker, o Opening) (node.Session, error) {
	r := w.Run
	if err := makeDir(r.Worktree, r.Merge.Subdir); err != nil && !errors.Is(err, os.ErrNotExist) { // the place's check tells of that
		return nil, run.AsError(err, run.SetupFailed)
	}
	place := d.inWorktree(d.repo, r.Worktree, r.Dir)
	place.Worktree = &worker.Worktree{
		Root: r.Worktree, Checkout: place.Worktree.Checkout, GitDir: d.repo.Common, Checks: r.Checks(), HasTests: o.HasTests,
		EditTests: r.EditTests || r.Merge.EditTests, Hooks: r.Merge.Hooks, Uncommitted: r.Merge.Uncommitted(), Commit: o.Commit,
	}
	return d.open(ctx, r, place, o.SessionSpec, d.onFence, nil)
}
