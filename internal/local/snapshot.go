package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"troupe/internal/git"
	"troupe/internal/home"
	"troupe/internal/merge"
	"troupe/internal/render"
	"troupe/internal/run"
)

// A snapshot holds up a worker's first tool call, so it leaves out, and names, what is beyond these.
const (
	maxSnapshotFile  = 100 << 20
	maxSnapshotBytes = 1 << 30
	maxSnapshotFiles = 50_000
)

// snapshotsDir, in TROUPE_HOME, has an archive for each project and day.
const snapshotsDir = "snapshots"

// snapshots are a directory's files before and after a run that works in it. Their refs are <run>/before,
// <run>/index and <run>/after.
type snapshots struct {
	machine     *Machine
	archive     git.Archive
	dir, root   string
	first, this string
}

// snapshots are those of a run, from the start of the run whose question it goes on from, at any remove.
func (e *Environment) snapshots(r run.Run) (snapshots, error) {
	first := r
	for first.Previous != "" {
		before, err := e.Store.Run(first.Previous)
		if err != nil || before.State != run.NeedInput {
			break
		}
		first = before
	}
	root := home.Project(r.Dir)
	dir := e.Home.Join(snapshotsDir, archiveName(root, first))
	g, err := e.git()
	return snapshots{machine: e.Machine, archive: g.Archive(dir, root), dir: dir, root: root, first: snapshotRef(first), this: snapshotRef(r)}, err
}

func archiveName(root string, first run.Run) string {
	return fmt.Sprintf("%s-%s-%s", merge.Slug(filepath.Base(root)), run.Digest(root)[:8], first.Created.UTC().Format(time.DateOnly))
}

// pruneSnapshots removes the archives of the days that ended before cutoff, but for those of some runs.
func (m *Machine) pruneSnapshots(cutoff time.Time, kept []run.Run) (err error) {
	needed := map[string]bool{}
	for _, r := range kept {
		needed[archiveName(r.Project, r)], needed[archiveName(home.Project(r.Dir), r)] = true, true
	}
	archives, _ := os.ReadDir(m.Home.Join(snapshotsDir)) // there may never have been one
	for _, archive := range archives {
		name := archive.Name()
		day, foreign := time.Parse(time.DateOnly, name[max(0, len(name)-len(time.DateOnly)):])
		if foreign == nil && day.AddDate(0, 0, 1).Before(cutoff) && !needed[name] {
			err = errors.Join(err, git.RemoveAll(m.Home.Join(snapshotsDir, name)))
		}
	}
	return err
}

func snapshotRef(r run.Run) string { return "refs/" + run.ShortID(r.ID) + "/" }

// before keeps the directory as it is, unless an interrupted attempt has. It returns the files that it left out.
func (s snapshots) before(ctx context.Context) (omitted []string, _ error) {
	if taken, err := s.archive.Marked(s.this + "before"); err != nil || taken != "" {
		return nil, err
	}
	snapshot, err := s.take(ctx, true)
	if err != nil {
		return nil, err
	}
	if snapshot.Index != "" {
		if err := s.archive.Mark(s.this+"index", snapshot.Index); err != nil {
			return nil, err
		}
	}
	return snapshot.Skipped, s.archive.Mark(s.this+"before", snapshot.Tree)
}

// after keeps the directory as the run leaves it, and lists what has changed.
func (s snapshots) after(ctx context.Context) ([]git.Change, error) {
	before, err := s.start()
	if err != nil || before == "" {
		return nil, err
	}
	snapshot, err := s.take(ctx, false)
	if err != nil {
		return nil, err
	}
	if err := s.archive.Mark(s.this+"after", snapshot.Tree); err != nil || before == snapshot.Tree {
		return nil, err
	}
	return s.archive.Changes(ctx, before, snapshot.Tree)
}

// diff is what has changed in the directory during the run, or so far. restore is a command that brings a file back.
func (s snapshots) diff(ctx context.Context, view git.View) (diff git.Diff, restore string, _ error) {
	before, err := s.start()
	if err != nil || before == "" {
		return diff, "", err
	}
	after, err := s.archive.Marked(s.this + "after")
	if err == nil && after == "" {
		var now git.Snapshot
		now, err = s.take(ctx, false)
		after = now.Tree
	}
	if err != nil {
		return diff, "", err
	}
	view.AnyEnding = !view.Binary // a file that was clean is stored as git has it, and a changed one as it is
	err = s.archive.AddDiff(ctx, &diff, before, after, view)
	return diff, s.restoreCommand(before), err
}

func (s snapshots) restoreCommand(tree string) string {
	return fmt.Sprintf("git --git-dir=%s --work-tree=%s restore --overlay --source=%.12s -- FILE", render.ShellWord(s.dir), render.ShellWord(s.root), tree)
}

// start is the earliest snapshot, or empty if no tool was ever called.
func (s snapshots) start() (string, error) {
	before, err := s.archive.Marked(s.first + "before")
	if err != nil || before != "" || s.first == s.this {
		return before, err
	}
	return s.archive.Marked(s.this + "before")
}

// take needs the index only before a run, which may overwrite what the user has staged.
func (s snapshots) take(ctx context.Context, withIndex bool) (git.Snapshot, error) {
	return s.machine.snapshotter(fmt.Sprint(s.dir, withIndex)).take(ctx, func(ctx context.Context) (git.Snapshot, error) {
		return s.takeAlone(ctx, withIndex)
	})
}

func (s snapshots) takeAlone(ctx context.Context, withIndex bool) (snapshot git.Snapshot, err error) {
	// Another worker in the directory may delete a file while git reads it.
	for range 3 {
		files, bytes := 0, int64(0)
		snapshot, err = s.archive.Take(ctx, withIndex, strings.Join(rebuildable, "\n"), func(path string) bool {
			size, readable := readableSize(filepath.Join(s.root, path))
			fits := readable && size <= maxSnapshotFile && bytes+size <= maxSnapshotBytes && files < maxSnapshotFiles
			if fits {
				files, bytes = files+1, bytes+size
			}
			return fits
		})
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return snapshot, err
}

func readableSize(path string) (int64, bool) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return 0, true
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	return info.Size(), file.Close() == nil
}
