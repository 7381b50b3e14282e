package dsh

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"troupe/internal/home"
)

const (
	// maxBoots is how often in a row a host may be killed before it is ready.
	maxBoots = 5
	// bootTurn is how long one boot keeps the next waiting, so that a DSH that hangs stops no other.
	bootTurn = 5 * time.Second
)

// Pool keeps one warm host for all the launches that agree in what a host reads.
type Pool struct {
	home   home.Dir
	dir    string
	ctx    context.Context
	cancel context.CancelFunc
	hosts  sync.WaitGroup
	// booting is full while a host boots: DSH writes its home then, so boots take turns.
	booting chan struct{}

	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	booted chan struct{}
	host   *host
	err    error
	users  int
	idle   *time.Timer
}

// NewPool starts with no host. It first ends the hosts of an earlier daemon, so every session is free.
func NewPool(troupeHome home.Dir) (*Pool, error) {
	dir, err := troupeHome.Private("hosts")
	if err != nil {
		return nil, err
	}
	earlier, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, hostDir := range earlier {
		if !hostDir.IsDir() {
			continue
		}
		if err := clearHostDir(filepath.Join(dir, hostDir.Name())); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	return &Pool{home: troupeHome, dir: dir, ctx: ctx, cancel: cancel, booting: make(chan struct{}, 1), entries: map[string]*entry{}}, nil
}

// Acquire returns a ready host, booting it if need be. Once all have released it, it stays for idleExit.
func (p *Pool) Acquire(ctx context.Context, launch Launch, idleExit time.Duration) (_ Host, release func(), _ error) {
	if len(launch.Command) == 0 {
		return nil, nil, ErrNotInstalled
	}
	launch = launch.forHost()
	key := launch.Key()
	e, err := p.use(key, launch)
	if err != nil {
		return nil, nil, err
	}
	release = sync.OnceFunc(func() { p.release(key, e, idleExit) })
	select {
	case <-e.booted:
		err = e.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return e.host, release, nil
}

func (p *Pool) use(key string, launch Launch) (*entry, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.ctx.Err(); err != nil {
		return nil, err
	}
	e := p.entries[key]
	if e == nil || e.host != nil && !e.host.alive() {
		e = &entry{booted: make(chan struct{})}
		p.entries[key] = e
		p.hosts.Go(func() { p.serve(key, e, launch) })
	}
	e.users++
	if e.idle != nil {
		e.idle.Stop()
	}
	return e, nil
}

// serve is the life of one host.
func (p *Pool) serve(key string, e *entry, launch Launch) {
	h, err := p.boot(launch)
	p.mu.Lock()
	e.host, e.err = h, err
	if err != nil {
		p.drop(key, e)
	}
	p.mu.Unlock()
	close(e.booted)
	if err != nil {
		return
	}
	select {
	case <-h.gone:
	case <-p.ctx.Done():
		h.stop(exitGrace)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(key, e)
}

func (p *Pool) boot(launch Launch) (*host, error) {
	p.booting <- struct{}{}
	endTurn := sync.OnceFunc(func() { <-p.booting })
	defer endTurn()
	defer time.AfterFunc(bootTurn, endTurn).Stop()
	var err error
	for range maxBoots {
		var dir string
		if dir, err = os.MkdirTemp(p.dir, ""); err != nil {
			return nil, err
		}
		var h *host
		if h, err = bootHost(p.ctx, p.home, launch, dir); err == nil {
			return h, nil
		}
		err = errors.Join(err, clearHostDir(dir))
		if _, killed := errors.AsType[killedBooting](err); !killed {
			break
		}
	}
	return nil, p.explainBoot(launch, err)
}

// drop takes an entry out of use. The caller holds mu.
func (p *Pool) drop(key string, e *entry) {
	if p.entries[key] == e {
		delete(p.entries, key)
	}
}

func (p *Pool) release(key string, e *entry, idleExit time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.users--; e.users > 0 {
		return
	}
	e.idle = time.AfterFunc(idleExit, func() {
		<-e.booted
		p.mu.Lock()
		unused := e.users == 0 && e.host != nil
		if unused {
			p.drop(key, e)
		}
		p.mu.Unlock()
		if unused {
			e.host.stop(exitGrace)
		}
	})
}

// PIDs lists the hosts that are ready.
func (p *Pool) PIDs() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	var pids []int
	for _, e := range p.entries {
		if e.host != nil {
			pids = append(pids, e.host.PID())
		}
	}
	slices.Sort(pids)
	return pids
}

// Close stops every host and waits for them to exit.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.hosts.Wait()
}
