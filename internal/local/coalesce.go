package local

import (
	"context"
	"sync/atomic"

	"troupe/internal/undo"
)

// snapshotter takes the snapshots of one archive. Runs that ask together for the same kind share one, but none gets one that
// was begun before it asked.
type snapshotter struct {
	begun atomic.Int64
	// turn is held while a snapshot is taken, and guards what follows.
	turn   chan struct{}
	keeper undo.Keeper
	last   *undo.State
	kind   string
	number int64
}

func (m *Machine) snapshotter(name string) *snapshotter {
	c, _ := m.snapshotters.LoadOrStore(name, &snapshotter{turn: make(chan struct{}, 1)})
	return c.(*snapshotter)
}

func (c *snapshotter) take(ctx context.Context, kind string, snap func(*undo.Keeper) (*undo.State, error)) (*undo.State, error) {
	asked := c.begun.Load()
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	defer func() { <-c.turn }()
	if c.number > asked && c.kind == kind {
		return c.last, nil
	}
	number := c.begun.Add(1)
	snapshot, err := snap(&c.keeper)
	if err == nil {
		c.last, c.kind, c.number = snapshot, kind, number
	}
	return snapshot, err
}
