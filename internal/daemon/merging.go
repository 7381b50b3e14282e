package daemon

import (
	"context"
	"errors"

	"troupe/internal/crew"
	"troupe/internal/merge"
)

// The requests about workers' changes.
const (
	Diff Method[crew.DiffRequest, crew.Diff]  = "diff"
	Drop Method[crew.DropRequest, crew.Begun] = "drop"
	Land Method[crew.LandRequest, crew.Begun] = "land"
	GC   Method[None, []merge.Swept]          = "gc"
)

func (t routeTable) addMerging() {
	on(t, Diff, (*crew.Client).Diff)
	on(t, Land, (*crew.Client).Land)
	on(t, Drop, func(cl *crew.Client, _ context.Context, req crew.DropRequest) (crew.Begun, error) {
		return cl.Drop(req)
	})
	on(t, GC, func(cl *crew.Client, ctx context.Context, _ None) ([]merge.Swept, error) {
		swept, err := cl.Collect(ctx)
		return swept, errors.Join(err, cl.Prune(ctx))
	})
}
