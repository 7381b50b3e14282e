package local

import (
	"context"
	"errors"
	"os"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/pinned"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/undo"
)

// retention is how long history stays once nothing needs it.
const retention = 30 * 24 * time.Hour

const resultsDir = "results"

func (m *Machine) resultPath(id string) string { return m.Home.Join(resultsDir, id+".txt") }

// SaveResult writes to a file a run's text that is too long for a model's context.
func (m *Machine) SaveResult(id, text string) (path string, _ error) {
	if _, err := m.Home.Private(resultsDir); err != nil {
		return "", err
	}
	path = m.resultPath(id)
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// Prune removes old history. It takes one worker at a time, so that no spawn waits for more than that.
func (m *Machine) Prune(ctx context.Context) error {
	cutoff := time.Now().Add(-retention)
	prunable, err := m.Store.Prunable(cutoff)
	if err != nil {
		return err
	}
	var leftovers error
	for _, r := range prunable {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		ids, err := m.Store.Prune(r, cutoff)
		if errors.Is(err, store.ErrStale) {
			continue
		} else if err != nil {
			return err
		}
		for _, id := range ids {
			leftovers = errors.Join(leftovers, os.RemoveAll(m.resultPath(id)))
		}
		leftovers = errors.Join(leftovers, dsh.RemovePrivateSession(m.Home, r.Session, r.Worktree != ""))
		if r.Kind == run.KindLead {
			leftovers = errors.Join(leftovers, dsh.RemovePrivateSession(m.Home, run.ReporterOf(r.Session), false))
		}
	}
	kept, err := m.Store.InPlaceBefore(cutoff)
	if err == nil {
		err = errors.Join(m.pruneSnapshots(cutoff, kept), m.trimSnapshots())
	}
	if cacheDir := m.cacheDir.Load(); cacheDir != nil {
		err = errors.Join(err, pinned.Prune(*cacheDir, cutoff))
	}
	return errors.Join(leftovers, err)
}

// pruneSnapshots removes the archives of the days that ended before cutoff, but for those of some runs.
func (m *Machine) pruneSnapshots(cutoff time.Time, kept []run.Run) (err error) {
	needed := map[string]bool{}
	for _, r := range kept {
		needed[archiveName(r.Project, r)], needed[archiveName(m.rootOf(r), r)] = true, true
	}
	archives, _ := os.ReadDir(m.Home.Join(snapshotsDir)) // there may never have been one
	for _, archive := range archives {
		name := archive.Name()
		day, foreign := time.Parse(time.DateOnly, name[max(0, len(name)-len(time.DateOnly)):])
		if foreign == nil && day.AddDate(0, 0, 1).Before(cutoff) && !needed[name] {
			err = errors.Join(err, m.removeArchive(m.Home.Join(snapshotsDir, name)))
		}
	}
	return err
}

func (m *Machine) removeArchive(dir string) error {
	m.snapshotters.Delete(dir)
	return git.RemoveAll(dir)
}

// maxSnapshotsSize is how much disk the snapshots may take that nothing else holds.
const maxSnapshotsSize = 10 << 30

// trimSnapshots removes the oldest snapshots that are beyond that size, but for those of runs that have not finished.
func (m *Machine) trimSnapshots() error {
	active, err := m.Store.Active()
	if err != nil {
		return err
	}
	inUse := map[string]bool{}
	for _, r := range active {
		if r.Unfinished() && r.Worktree == "" && r.Kind.HasModel() {
			first := m.firstOf(r)
			inUse[archiveName(m.rootOf(first), first)] = true
		}
	}
	return undo.Trim(m.Home.Join(snapshotsDir), maxSnapshotsSize, time.Now(), inUse, m.removeArchive)
}
