package remote

import (
	"context"
	"errors"

	"troupe/internal/api"
	"troupe/internal/git"
	"troupe/internal/local"
	"troupe/internal/node"
)

// directory is a worker's, on another machine.
type directory struct {
	*visit
	// unlock is set from its first call.
	unlock func()
}

// Directory opens no link until it is used.
func (f *Fleet) Directory(e *local.Environment, machine, worker string, report node.Reporter) (local.Directory, func()) {
	d := &directory{visit: f.visit(e, machine, worker, report)}
	return d, func() {
		if d.close(); d.unlock != nil {
			d.unlock()
		}
	}
}

func askOf[P, R any](ctx context.Context, d *directory, m method[of[P], R], w local.Worker, args P) (result R, err error) {
	for d.unlock == nil {
		var tidied <-chan struct{}
		if d.unlock, tidied = d.fleet.lock(d.machine, d.holder); tidied != nil {
			select {
			case <-tidied:
			case <-ctx.Done():
				return result, context.Cause(ctx)
			}
		}
	}
	// To the daemon, a machine that has lost the directory is as good as gone.
	if result, err = ask(ctx, d.visit, m, of[P]{w, args}); errors.Is(err, git.ErrNoWorktree) {
		err = node.ErrGone
	}
	return result, err
}

func (d *directory) Exists(ctx context.Context, w local.Worker) (bool, error) {
	return askOf(ctx, d, exists, w, api.None{})
}

func (d *directory) SetAside(ctx context.Context, w local.Worker, suffix string) (string, error) {
	dir, err := askOf(ctx, d, setAside, w, suffix)
	if dir != "" {
		dir = d.machine + ":" + dir
	}
	return dir, err
}

func (d *directory) Make(ctx context.Context, w local.Worker, m local.Making) (local.Provision, error) {
	for path, text := range m.Instructions { // the link's own mask sees only their encoding
		m.Instructions[path] = []byte(d.env.MaskKeys(string(text)))
	}
	p, err := askOf(ctx, d, makeDir, w, making{m, d.usualRefs(ctx, w.Run.Merge.Onto)})
	p.Dir = d.machine + ":" + p.Dir
	return p, err
}

func (d *directory) Load(ctx context.Context, w local.Worker, l local.Loading) error {
	_, err := askOf(ctx, d, load, w, l)
	return err
}

func (d *directory) Provide(ctx context.Context, w local.Worker, slot int) (p local.Provision, _ error) {
	err := d.offerCopies(ctx, w.Run.Merge.Copy, func(digest string) (err error) {
		p, err = askOf(ctx, d, provide, w, providing{slot, digest})
		return err
	})
	if p.Fault != nil {
		p.Fault.Machine = d.machine
	}
	return p, err
}

func (d *directory) Stage(ctx context.Context, w local.Worker, s local.Staging) (local.Staged, error) {
	return askOf(ctx, d, stage, w, s)
}

func (d *directory) Open(ctx context.Context, w local.Worker, o local.Opening) (node.Session, error) {
	s := &session{ready: make(chan struct{}, 1)}
	d.locked(func() { d.session = s })
	var err error
	if s.read, err = askOf(ctx, d, open, w, o); err != nil {
		return nil, err
	}
	s.follow(d.peer)
	return s, nil
}
