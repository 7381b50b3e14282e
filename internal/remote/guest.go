package remote

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/dsh"
	"troupe/internal/local"
	"troupe/internal/node"
	"troupe/internal/run"
)

// guest is a node's end of one link.
type guest struct {
	*server
	peer           *peer
	daemon, holder string

	// The greeting sets these. plain has no repository.
	greeting greeting
	plain    atomic.Pointer[local.Environment]
	unusable error

	// project opens the mirror, and gives the environment in that.
	project func() (*project, error)
	session atomic.Pointer[relay]

	mu       sync.Mutex
	cleanups []func()
}

// project is a mirror, as one link uses it.
type project struct {
	*local.Environment
	*mirror
	local.Directory
}

func (s *server) handle(ctx context.Context, daemon, holder string, link *cluster.Link) {
	g := &guest{server: s, daemon: daemon, holder: holder, unusable: errors.New("the link began with no greeting")}
	g.project = sync.OnceValues(g.openProject)
	g.peer = newPeer(link, func(text string) string {
		if e := g.plain.Load(); e != nil {
			return e.MaskKeys(text)
		}
		return text
	})
	hello.on(g.peer, func(greet greeting) {
		e, err := s.ForGuest(s.caller, nil, greet.Guest)
		g.greeting, g.unusable = greet, err
		g.plain.Store(e)
	})
	g.answerErrands()
	g.answerForDirectory()
	g.answerForSession()
	g.peer.start()
	select {
	case <-ctx.Done():
	case <-g.peer.ctx.Done():
	}
	g.peer.close()
	if r := g.session.Load(); r != nil {
		_ = r.close() // nobody is left to tell
	}
	g.cleanUp()
}

func (g *guest) onFence(cleanup func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cleanups = append(g.cleanups, cleanup)
}

func (g *guest) cleanUp() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, cleanup := range g.cleanups {
		cleanup()
	}
}

// Activity and Note make the guest a node.Reporter.
func (g *guest) Activity(text string) { activity.send(g.peer, g.plain.Load().Redact(text)) }
func (g *guest) Note(text string)     { note.send(g.peer, g.plain.Load().Redact(text)) }

func (g *guest) openProject() (*project, error) {
	if g.unusable != nil {
		return nil, g.unusable
	}
	m, err := g.mirrorOf(g.peer.ctx, g.plain.Load(), g.daemon, g.greeting)
	if err != nil {
		return nil, err
	}
	p := &project{mirror: m}
	if p.Environment, err = g.ForGuest(g.caller, m.repo, g.greeting.Guest); err != nil {
		return nil, err
	}
	p.Directory, err = p.Environment.Directory(g.peer.ctx, g, g.onFence)
	return p, err
}

func (g *guest) answerErrands() {
	resolve.on(g.peer, func(ctx context.Context, req resolving) (run.Spec, error) {
		if g.unusable != nil {
			return req.Spec, g.unusable
		}
		return g.resolve(ctx, g.plain.Load(), req)
	})
	ping.on(g.peer, func(ctx context.Context, model run.Model) (dsh.Exchange, error) {
		if g.unusable != nil {
			return dsh.Exchange{}, g.unusable
		}
		return g.plain.Load().PingFrom(ctx, g.caller.Dir, model)
	})
	verify.on(g.peer, func(ctx context.Context, c checking) (verdict node.Verdict, _ error) {
		p, err := g.project()
		if err == nil {
			err = p.fetch(ctx, g.peer, c.Commit, c.Base)
		}
		if err != nil {
			return verdict, err
		}
		p.name(ctx, g.peer, c.Refs)
		err = p.withCopies(ctx, g.peer, c.Copied, func() (err error) {
			verdict, err = p.VerifyHere(ctx, c.Verification, g)
			return err
		})
		return verdict, err
	})
	list.on(g.peer, func(context.Context, api.None) ([]hostedWorker, error) { return g.listAndPrune(), nil })
}
