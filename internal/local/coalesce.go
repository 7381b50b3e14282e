package local

import (
	"context"
	"sync/atomic"

	"troupe/internal/git"
)

// snapshotter takes one kind of snapshot of one directory. Runs that ask together share one, but none gets one that
// was begun before it asked.
type snapshotter struct {
	begun atomic.Int64
	// turn is held while a snapshot is taken, and guards what follows.
	turn   chan struct{}
	last   git.Snapshot
	number int64
}

func (m *Machine) snapshotter(name string) *snapshotter {
	c, _ := m.snapshotters.LoadOrStore(name, &snapshotter{turn: make(chan struct{}, 1)})
	return c.(*snapshotter)
}

func (c *snapshotter) take(ctx context.Context, snap func(context.Context) (git.Snapshot, error)) (git.Snapshot, error) {
	asked := c.begun.Load()
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return git.Snapshot{}, context.Cause(ctx)
	}
	defer func() { <-c.turn }()
	if c.number > asked {
		return c.last, nil
	}
	number := c.begun.Add(1)
	snapshot, err := snap(ctx)
	if err == nil {
		snapshot.Ignored = nil // it can be long, and would be kept
		c.last, c.number = snapshot, number
	}
	return snapshot, err
}
