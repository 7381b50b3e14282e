package local

import (
	"context"
	"errors"
	"os"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/pinned"
	"troupe/internal/run"
	"troupe/internal/store"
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
		err = m.pruneSnapshots(cutoff, kept)
	}
	if cacheDir := m.cacheDir.Load(); cacheDir != nil {
		err = errors.Join(err, pinned.Prune(*cacheDir, cutoff))
	}
	return errors.Join(leftovers, err)
}
