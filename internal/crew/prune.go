package crew

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"troupe/internal/awake"
	"troupe/internal/dsh"
	"troupe/internal/pinned"
	"troupe/internal/store"
)

const (
	// retention is how long history stays once nothing needs it.
	retention = 30 * 24 * time.Hour
	// pruneDelay leaves a daemon's first minute to the work that it was started for.
	pruneDelay = time.Minute
	pruneEvery = 12 * time.Hour
)

func (c *Crew) pruneAtTimes() {
	for wait := pruneDelay; awake.Sleep(c.ctx, wait); wait = pruneEvery {
		if err := c.prune(c.ctx); err != nil && c.ctx.Err() == nil {
			slog.Error("prune the history", "error", err)
		}
	}
}

// Prune removes old history now.
func (cl *Client) Prune(ctx context.Context) error { return cl.crew.prune(ctx) }

// prune takes one worker at a time, so that no spawn waits for more than that.
func (c *Crew) prune(ctx context.Context) error {
	cutoff := time.Now().Add(-retention)
	done, err := c.store.DoneBefore(cutoff)
	if err != nil {
		return err
	}
	var leftovers error
	for _, r := range done {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		ids, err := c.store.Forget(r, cutoff)
		if errors.Is(err, store.ErrStale) {
			continue
		} else if err != nil {
			return err
		}
		for _, id := range ids {
			leftovers = errors.Join(leftovers, os.RemoveAll(c.resultPath(id)))
		}
		leftovers = errors.Join(leftovers, dsh.RemovePrivateSession(c.home, r.Session, r.Worktree != ""))
	}
	leftovers = errors.Join(leftovers, c.pruneLeads(cutoff))
	kept, err := c.store.InPlaceBefore(cutoff)
	if err == nil {
		err = c.yard.PruneSnapshots(cutoff, kept)
	}
	if cacheDir := c.cacheDir.Load(); cacheDir != nil {
		err = errors.Join(err, pinned.Prune(*cacheDir, cutoff))
	}
	return errors.Join(leftovers, err)
}

// pruneLeads leaves the standings of the user's own DSH sessions, since nothing says when one can no longer be resumed.
func (c *Crew) pruneLeads(cutoff time.Time) error {
	sessions, err := c.store.ForgetLeads(HostedPrefix, cutoff)
	if err != nil {
		return err
	}
	for _, session := range sessions {
		err = errors.Join(err, dsh.RemovePrivateSession(c.home, session, false), dsh.RemovePrivateSession(c.home, ReporterOf(session), false))
	}
	return err
}
