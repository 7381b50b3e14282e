package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/local"
	"troupe/internal/merge"
	"troupe/internal/node"
)

// visit is the daemon's end of one holder's links to a machine, one after another. One goroutine makes its calls.
type visit struct {
	fleet           *Fleet
	env             *local.Environment
	machine, holder string
	// report is nil for a visit that needs no repository.
	report node.Reporter
	peer   *peer
	// copy is the only set of globs whose files the node may ask for.
	copy []string

	// mu lets the link's goroutine use report, which it may only during a call, and session.
	mu      sync.Mutex
	calling bool
	session *session
}

func (f *Fleet) visit(e *local.Environment, machine, holder string, report node.Reporter) *visit {
	return &visit{fleet: f, env: e, machine: machine, holder: holder, report: report}
}

func (v *visit) close() {
	if v.peer != nil {
		v.peer.close()
		v.peer = nil
	}
}

func (v *visit) locked(do func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	do()
}

// ask makes a call, again on a new link if the last is lost.
func ask[P, R any](ctx context.Context, v *visit, m method[P, R], params P) (result R, err error) {
	v.locked(func() { v.calling = true })
	defer v.locked(func() { v.calling = false })
	for range maxTries {
		if err = v.dial(ctx); err == nil {
			result, err = m.call(ctx, v.peer, params)
		}
		if !errors.Is(err, node.ErrLost) {
			break
		} else if v.close(); !isRepeatable(string(m)) {
			break
		}
	}
	if theirs, ok := errors.AsType[*failure](err); ok {
		theirs.Message = "on " + v.machine + ": " + theirs.Message
	}
	return result, err
}

// isRepeatable is false of the calls whose second answer would lack what the first had done, and of a check, whose job may be lost too.
func isRepeatable(name string) bool {
	return name != string(provide) && name != string(setAside) && name != string(verify)
}

func (v *visit) dial(ctx context.Context) error {
	if v.peer != nil && v.peer.ctx.Err() == nil {
		return nil
	}
	v.close()
	greet := greeting{Guest: v.env.AsGuest()}
	if v.report != nil {
		repo, err := v.env.Repo(ctx)
		if err != nil {
			return err
		}
		greet.Origin = repo.Origin()
	}
	h, err := v.fleet.awaitHome(ctx, v.env)
	if err != nil {
		return err
	}
	link, err := h.Dial(ctx, v.machine, v.holder)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, cluster.ErrLost), errors.Is(err, cluster.ErrClosed):
		return node.ErrLost
	default:
		slog.Info("no link", "machine", v.machine, "error", err)
		return node.ErrGone
	}
	v.peer = newPeer(link, v.env.MaskKeys)
	v.answerNode(v.peer)
	v.peer.start()
	hello.send(v.peer, greet)
	return nil
}

// usualRefs has none for a broken repository, which the call that they go with reports.
func (v *visit) usualRefs(ctx context.Context, branches ...string) (refs map[string]string) {
	if repo, err := v.env.Repo(ctx); err == nil {
		refs, _ = repo.UsualRefs(ctx, branches...)
	}
	return refs
}

func (v *visit) answerNode(p *peer) {
	during := func(tell func(node.Reporter, string)) func(string) {
		return func(text string) {
			v.locked(func() {
				if v.calling && v.report != nil {
					tell(v.report, text)
				}
			})
		}
	}
	activity.on(p, during(func(r node.Reporter, text string) { r.Activity(text + " (on " + v.machine + ")") }))
	note.on(p, during(node.Reporter.Note))
	happened.on(p, func(events []event) {
		v.locked(func() {
			if v.session != nil {
				v.session.post(p, events)
			}
		})
	})
	fetch.on(p, func(ctx context.Context, w wanted) (cluster.Object, error) {
		repo, err := v.env.Repo(ctx)
		if err != nil {
			return cluster.Object{}, err
		}
		return p.put(ctx, func(to io.Writer) error { return repo.Bundle(ctx, to, w.Commits, w.Has) })
	})
	copies.on(p, func(ctx context.Context, digest string) (cluster.Object, error) {
		return p.put(ctx, func(to io.Writer) error { return v.packCopies(ctx, to, digest) })
	})
	deliver.on(p, func(ctx context.Context, d delivery) (api.None, error) {
		return api.None{}, p.take(ctx, d.Bundle, func(bundle io.Reader) error { return v.receive(ctx, d, bundle) })
	})
}

// receive keeps a worker's files under a ref before the node hears that they are home.
func (v *visit) receive(ctx context.Context, d delivery, bundle io.Reader) error {
	repo, err := v.env.Repo(ctx)
	if err != nil {
		return err
	}
	ref := merge.SentRefs + v.holder
	if d.Late != "" {
		ref = fmt.Sprintf("%s%s-%.8s", merge.LateRefs, merge.Slug(d.Late), d.Commit)
		slog.Info("late work is kept", "machine", v.machine, "worker", v.holder, "ref", ref)
	}
	return repo.Unbundle(ctx, bundle, true, ref, d.Commit)
}
