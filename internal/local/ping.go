package local

import (
	"context"

	"troupe/internal/dsh"
	"troupe/internal/run"
)

func (n *runNode) Ping(ctx context.Context, machine string, model run.Model) (dsh.Exchange, error) {
	if machine != "" {
		return n.Others.Ping(ctx, n.Environment, machine, model)
	}
	return n.PingFrom(ctx, n.run.Dir, model)
}

// PingFrom uses the workers' host even for a Lead, whose own is taken.
func (e *Environment) PingFrom(ctx context.Context, dir string, model run.Model) (dsh.Exchange, error) {
	place := e.place(dir)
	host, release, err := e.host(ctx, &place, run.KindWorker)
	if err != nil {
		return dsh.Exchange{}, err
	}
	defer release()
	return host.Ping(ctx, model)
}
