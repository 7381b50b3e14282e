package local

import (
	"context"

	"troupe/internal/dsh"
	"troupe/internal/run"
)

// Ping uses the workers' host even for a Lead, whose own is taken.
func (n *runNode) Ping(ctx context.Context, model run.Model) (dsh.Exchange, error) {
	place := n.place(n.run.Dir)
	host, release, err := n.host(ctx, &place, run.KindWorker)
	if err != nil {
		return dsh.Exchange{}, err
	}
	defer release()
	return host.Ping(ctx, model)
}
