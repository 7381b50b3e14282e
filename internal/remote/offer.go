package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"troupe/internal/cluster"
	"troupe/internal/local"
	"troupe/internal/node"
	"troupe/internal/run"
)

var errRemoved = errors.New("the machine has been removed")

// offer keeps a run's job in the queue of whichever cluster the daemon has, now or later.
type offer struct {
	fleet   *Fleet
	env     *local.Environment
	run     run.Run
	machine string
	pinned  bool
	// ctx ends at the release.
	ctx     context.Context
	release context.CancelFunc
	needs   atomic.Pointer[cluster.Needs]

	ready chan struct{}
	job   *cluster.Job
	slot  node.Slot
	err   error
}

// Offer makes the fleet a local.Others, as do the other exported methods.
func (f *Fleet) Offer(e *local.Environment, r run.Run, machine string, pinned bool) node.Offer {
	o := &offer{fleet: f, env: e, run: r, machine: machine, pinned: pinned, ready: make(chan struct{})}
	o.ctx, o.release = context.WithCancel(f.ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	before, posted := f.posted, make(chan struct{})
	f.posted = posted
	f.goBackground(func() {
		<-before
		o.follow(sync.OnceFunc(func() { close(posted) }))
	})
	return o
}

func (o *offer) Ready() <-chan struct{}   { return o.ready }
func (o *offer) Slot() (node.Slot, error) { return o.slot, o.err }
func (o *offer) Held() bool               { return o.job.Held() }
func (o *offer) Release()                 { o.release() }

func (o *offer) follow(posted func()) {
	defer posted()
	changed := o.fleet.changed.Next()
	h, unreachable := o.fleet.home()
	for o.ctx.Err() == nil {
		var err error
		if h == nil && o.pinned {
			posted()
			h, err = o.fleet.awaitHome(o.ctx, o.env)
		}
		if h != nil {
			err = o.queue(h, posted)
		} else if unreachable == nil && (o.run.On != "" || o.env.Config().Workers == 0) {
			err = cmp.Or(err, errRemoved)
		}
		if o.pinned && err != nil {
			err = node.ErrGone
		}
		if posted(); err != nil {
			o.err = err
			close(o.ready)
			return
		}
		select {
		case <-changed:
		case <-o.ctx.Done():
		}
		changed = o.fleet.changed.Next()
		h, unreachable = o.fleet.lastHome()
	}
}

// queue holds the job until the release. It returns nil sooner if the cluster has been left.
func (o *offer) queue(h *cluster.Home, posted func()) error {
	needs, err := needsOfRun(o.ctx, o.env, o.run, o.machine)
	if err != nil {
		return err
	}
	o.needs.Store(&needs)
	job := h.Offer(needs, o.run.Worker, o.pinned)
	defer job.Release()
	posted()
	if err := o.await(h, job); err != nil || o.ctx.Err() != nil {
		return err
	}
	machine, number, err := job.Result()
	switch {
	case errors.Is(err, cluster.ErrClosed):
	case errors.Is(err, cluster.ErrGone):
		return node.ErrGone
	case err != nil:
		return err
	default:
		o.job, o.slot = job, node.Slot{Machine: machine, Number: number}
		close(o.ready)
		<-o.ctx.Done()
	}
	return nil
}

// await looks at a named machine after each lease. It gives up on one that has been removed, or that is pinned and unfit.
func (o *offer) await(h *cluster.Home, job *cluster.Job) error {
	for o.ctx.Err() == nil {
		ctx, stop := o.ctx, func() {}
		if o.machine != "" {
			ctx, stop = withLease(o.ctx, o.env)
		}
		select {
		case <-job.Ready():
			stop()
			return nil
		case <-ctx.Done():
			stop()
		}
		if present, _ := matching(h, *o.needs.Load()); o.pinned && len(present) > 0 && present[0].Problem != "" {
			return node.ErrGone
		} else if added := o.fleet.added(); len(added) > 0 && o.machine != "" && !slices.Contains(added, o.machine) {
			return errRemoved
		}
	}
	return nil
}

func (o *offer) HasRival() bool {
	h, _ := o.fleet.lastHome() // one that cannot be reached has none
	if h == nil {
		return false
	}
	present, _ := matching(h, *o.needs.Load())
	return slices.ContainsFunc(present, func(n cluster.Status) bool { return n.Problem == "" && n.Name != o.slot.Machine })
}

func (o *offer) Obstacle() string {
	h, err := o.fleet.lastHome()
	var present []cluster.Status
	if needs := o.needs.Load(); h != nil && needs == nil {
		return ""
	} else if h != nil {
		present, _ = matching(h, *needs)
		err = h.Unreachable()
	}
	switch {
	case err != nil:
		return "waits for the cluster: " + err.Error()
	case len(present) > 0 && present[0].Problem != "":
		return fmt.Sprintf("waits for a machine; %s: %s", present[0].Name, present[0].Problem)
	case len(present) > 0:
		return ""
	case o.machine != "":
		return "waits for " + o.machine + " to connect"
	}
	return "waits for a machine to connect"
}
