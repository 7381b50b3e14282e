package crew

import (
	"context"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// acquire gets the place's host, unless this machine could not keep a worker in.
func (c *Crew) acquire(ctx context.Context, place worker.Place) (dsh.Host, func(), error) {
	if err := place.CheckSandbox(); err != nil {
		return nil, nil, err
	}
	return c.hosts.Acquire(ctx, place.Launch, place.Config.IdleExit)
}

// Host is the place's host, and the model that a spec means there.
func (cl *Client) Host(ctx context.Context, place worker.Place, spec string) (_ dsh.Host, _ run.Model, release func(), _ error) {
	choice, err := worker.ParseChoice(spec)
	if err == nil {
		err = place.Check()
	}
	if err == nil {
		err = place.Launch.CheckKey(choice.Provider)
	}
	if err != nil {
		return nil, run.Model{}, nil, err
	}
	host, release, err := cl.crew.acquire(ctx, place)
	if err != nil {
		return nil, run.Model{}, nil, err
	}
	model, err := choice.Resolve(ctx, host)
	if err != nil {
		release()
	}
	return host, model, release, err
}

// Warm boots the client's DSH ahead of its first spawn, which reports whatever is wrong. It installs nothing.
func (cl *Client) Warm(ctx context.Context) {
	place, err := cl.Place()
	if err != nil || place.Launch.CheckKey("") != nil {
		return
	}
	if _, release, err := cl.crew.hosts.Acquire(ctx, place.Launch, place.Config.IdleExit); err == nil {
		release()
	}
}
