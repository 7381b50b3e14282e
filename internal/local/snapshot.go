package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"troupe/internal/git"
	"troupe/internal/home"
	"troupe/internal/merge"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/undo"
)

// snapshotsDir, in TROUPE_HOME, has an archive for each project and day.
const snapshotsDir = "snapshots"

// snapshots are a directory before and after a run that works in it. The refs <run>/before, <run>/index and <run>/after
// have the trees, and the directory runs/<run> the rest.
type snapshots struct {
	env     *Environment
	git     git.Git
	archive git.Archive
	// dir is the archive of root. workDir is the run's own directory, in root.
	dir, root, workDir string
	first, this        string
}

// snapshots are those of a run, from the start of the run whose question it goes on from, at any remove.
func (e *Environment) snapshots(r run.Run) (snapshots, error) {
	first := e.firstOf(r)
	s := snapshots{env: e, root: e.rootOf(first), workDir: r.Dir, first: snapshotRef(first), this: snapshotRef(r)}
	g, err := e.git()
	s.git, s.dir = g, e.Home.Join(snapshotsDir, archiveName(s.root, first))
	s.archive = g.Archive(s.dir, s.root)
	return s, err
}

func (m *Machine) firstOf(r run.Run) run.Run {
	for r.Previous != "" {
		before, err := m.Store.Run(r.Previous)
		if err != nil || before.State != run.NeedInput {
			break
		}
		r = before
	}
	return r
}

// rootOf is the directory that a run's snapshots are of. A worker may since have removed a .git, or made one.
func (m *Machine) rootOf(first run.Run) string {
	for dir := first.Dir; ; dir = filepath.Dir(dir) {
		if exists(m.Home.Join(snapshotsDir, archiveName(dir, first), snapshotRef(first), "before")) {
			return dir
		} else if dir == filepath.Dir(dir) {
			return home.Project(first.Dir)
		}
	}
}

func archivePrefix(root string) string {
	return fmt.Sprintf("%s-%s-", merge.Slug(filepath.Base(root)), run.Digest(root)[:8])
}

func archiveName(root string, first run.Run) string {
	return archivePrefix(root) + first.Created.UTC().Format(time.DateOnly)
}

func snapshotRef(r run.Run) string { return "refs/" + run.ShortID(r.ID) + "/" }

// file is one of a run's in the archive, given the start of its refs.
func (s snapshots) file(ref, name string) string {
	return filepath.Join(s.dir, "runs", filepath.Base(ref), name)
}

func (s snapshots) calls() *undo.Calls { return &undo.Calls{Path: s.file(s.first, "calls")} }
func (s snapshots) aside() string      { return s.file(s.this, "set-aside") }

// before keeps the directory as it is, unless an interrupted attempt has.
func (s snapshots) before(ctx context.Context) error {
	release, err := s.env.locks.take(ctx, undoLock(s.root))
	if err != nil {
		return err
	}
	release() // no undo begins while this run is live
	if taken, err := s.archive.Marked(s.this + "before"); err != nil || taken != "" {
		return err
	}
	// What another run's command has just put in .git is not the user's. That run names a failure.
	_ = s.watch().Sweep(ctx)
	state, err := s.take(ctx, nil)
	if err == nil && state.Index != "" {
		err = s.archive.Mark(s.this+"index", state.Index)
	}
	if err != nil {
		return err
	}
	return s.save("before", state)
}

func (s snapshots) save(name string, state *undo.State) error {
	if state.Format != "" {
		if err := state.Save(s.file(s.this, name)); err != nil {
			return err
		}
	}
	return s.archive.Mark(s.this+name, state.Tree)
}

// load is nil if there is no such snapshot.
func (s snapshots) load(ref, name string) (*undo.State, error) {
	tree, err := s.archive.Marked(ref + name)
	if err != nil || tree == "" {
		return nil, err
	}
	state, err := undo.Load(s.file(ref, name))
	if state == nil && err == nil { // an earlier troupe kept only the trees
		state = &undo.State{Tree: tree}
		if name == "before" {
			state.Index, err = s.archive.Marked(ref + "index")
		}
	}
	return state, err
}

// start is the earliest snapshot, or nil if no tool was ever called.
func (s snapshots) start() (*undo.State, error) {
	before, err := s.load(s.first, "before")
	if err != nil || before != nil || s.first == s.this {
		return before, err
	}
	return s.load(s.this, "before")
}

// after keeps the directory as the run leaves it, and lists what has changed of the files that git sees.
func (s snapshots) after(ctx context.Context, calls *callWatch) (r undo.Run, _ []git.Change, err error) {
	r = undo.Run{Git: s.git, Dir: s.dir, Root: s.root}
	if r.Before, err = s.start(); err != nil || r.Before == nil {
		return r, nil, err
	}
	shared, err := s.take(ctx, r.Before)
	if err != nil {
		return r, nil, err
	}
	spans, known := s.calls().Spans(), r.Before.GitDirs()
	if calls.sweepNew(ctx, slices.DeleteFunc(shared.GitDirs(), func(dir string) bool { return slices.Contains(known, dir) }), spans) {
		if shared, err = s.take(ctx, r.Before); err != nil { // or a redo would bring it back
			return r, nil, err
		}
	}
	if r.After = new(*shared); r.Before.Format == "" {
		r.After = &undo.State{Tree: shared.Tree}
	}
	changes, err := r.Attribute(ctx, s.calls())
	return r, changes, cmp.Or(err, s.save("after", r.After))
}

// diff is what has changed in the directory during the run, or so far. restore is a command that brings a file back.
func (s snapshots) diff(ctx context.Context, view git.View) (diff git.Diff, restore string, _ error) {
	before, err := s.start()
	if err != nil || before == nil {
		return diff, "", err
	}
	after, err := s.load(s.this, "after")
	if err == nil && after == nil {
		after, err = s.take(ctx, before)
	}
	if err != nil {
		return diff, "", err
	}
	view.AnyEnding = !view.Binary // a file that was clean is stored as git has it, and a changed one as it is
	err = s.archive.AddDiff(ctx, &diff, before.Tree, after.Tree, view)
	return diff, s.restoreCommand(before.Tree), err
}

func (s snapshots) restoreCommand(tree string) string {
	return fmt.Sprintf("git --git-dir=%s --work-tree=%s restore --overlay --source=%.12s -- FILE", render.ShellWord(s.dir), render.ShellWord(s.root), tree)
}

// take takes a run's first snapshot, or a later one since that. Other runs may share the result.
func (s snapshots) take(ctx context.Context, since *undo.State) (*undo.State, error) {
	req := undo.Request{Git: s.git, Rebuildable: needsNoSnapshot, Exclude: strings.Join(rebuildable, "\n")}
	if since != nil && since.Format != "" {
		req.Since = since
	}
	if private := string(s.env.Home); home.Contains(s.root, private) {
		req.Private, _ = filepath.Rel(s.root, private) // both are absolute
	}
	// What a repository of dotfiles ignores is all that the user has.
	if userHome := s.env.launch.Env["HOME"]; home.Contains(s.root, userHome) && s.workDir != s.root {
		req.Within, _ = filepath.Rel(s.root, s.workDir)
	}
	return s.env.snapshotter(s.dir).take(ctx, req.Kind(), func(k *undo.Keeper) (*undo.State, error) {
		if k.Dir == "" {
			k.Dir, k.Root, k.Earlier = s.dir, s.root, s.earlierArchive()
		}
		return k.Take(ctx, req)
	})
}

// earlierArchive is the project's last before this one, or empty.
func (s snapshots) earlierArchive() (earlier string) {
	archives, _ := os.ReadDir(filepath.Dir(s.dir)) // this may be the first
	for _, archive := range archives {
		if name := archive.Name(); strings.HasPrefix(name, archivePrefix(s.root)) && name < filepath.Base(s.dir) {
			earlier = filepath.Join(filepath.Dir(s.dir), name)
		}
	}
	return earlier
}
