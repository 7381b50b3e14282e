package merge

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

// Snapshots are a directory's files before and after a run that works in it. Their refs are <run>/before,
// <run>/index and <run>/after.
type Snapshots struct {
	yard        *Yard
	archive     git.Archive
	dir, root   string
	first, this string
}

// Snapshots are those of a run. first is the run whose question it goes on from, at any remove, or else itself.
func (y *Yard) Snapshots(g git.Git, root string, first, r run.Run) Snapshots {
	dir := y.home.Join(snapshotsDir, archiveName(root, first))
	return Snapshots{yard: y, archive: g.Archive(dir, root), dir: dir, root: root, first: snapshotRef(first), this: snapshotRef(r)}
}

func archiveName(root string, first run.Run) string {
	return fmt.Sprintf("%s-%s-%s", slug(filepath.Base(root)), run.Digest(root)[:8], first.Created.UTC().Format(time.DateOnly))
}

// PruneSnapshots removes the archives of the days that ended before cutoff, but for those of some runs.
func (y *Yard) PruneSnapshots(cutoff time.Time, kept []run.Run) (err error) {
	needed := map[string]bool{}
	for _, r := range kept {
		needed[archiveName(r.Project, r)], needed[archiveName(home.Project(r.Dir), r)] = true, true
	}
	archives, _ := os.ReadDir(y.home.Join(snapshotsDir)) // there may never have been one
	for _, archive := range archives {
		name := archive.Name()
		day, foreign := time.Parse(time.DateOnly, name[max(0, len(name)-len(time.DateOnly)):])
		if foreign == nil && day.AddDate(0, 0, 1).Before(cutoff) && !needed[name] {
			err = errors.Join(err, git.RemoveAll(y.home.Join(snapshotsDir, name)))
		}
	}
	return err
}

func snapshotRef(r run.Run) string { return "refs/" + run.ShortID(r.ID) + "/" }

// Before keeps the directory as it is, unless an interrupted attempt has. It returns the files that it left out.
func (s Snapshots) Before(ctx context.Context) (omitted []string, _ error) {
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

// After keeps the directory as the run leaves it, and lists what has changed.
func (s Snapshots) After(ctx context.Context) ([]string, error) {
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
	changes, err := s.archive.Changes(ctx, before, snapshot.Tree)
	return git.Paths(changes), err
}

// Diff is what has changed in the directory during the run, or so far. restore is a command that brings a file back.
func (s Snapshots) Diff(ctx context.Context, view git.View) (diff git.Diff, restore string, _ error) {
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
	restore = fmt.Sprintf("git --git-dir=%s --work-tree=%s restore --overlay --source=%s -- FILE",
		run.ShellWord(s.dir), run.ShellWord(s.root), before[:12])
	view.AnyEnding = !view.Binary // a file that was clean is stored as git has it, and a changed one as it is
	err = s.archive.AddDiff(ctx, &diff, before, after, view)
	return diff, restore, err
}

// start is the earliest snapshot, or empty if no tool was ever called.
func (s Snapshots) start() (string, error) {
	before, err := s.archive.Marked(s.first + "before")
	if err != nil || before != "" || s.first == s.this {
		return before, err
	}
	return s.archive.Marked(s.this + "before")
}

// take needs the index only before a run, which may overwrite what the user has staged.
func (s Snapshots) take(ctx context.Context, withIndex bool) (git.Snapshot, error) {
	return s.yard.camera(fmt.Sprint(s.dir, withIndex)).shoot(ctx, func(ctx context.Context) (git.Snapshot, error) {
		return s.takeAlone(ctx, withIndex)
	})
}

func (s Snapshots) takeAlone(ctx context.Context, withIndex bool) (snapshot git.Snapshot, err error) {
	// Another worker in the directory may take a file away under git's hands.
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
