package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"troupe/internal/awake"
	"troupe/internal/cluster"
	"troupe/internal/local"
	"troupe/internal/node"
	"troupe/internal/notify"
	"troupe/internal/run"
)

// Fleet is the daemon's other machines. It is a local.Others.
type Fleet struct {
	machine *local.Machine
	// connect gives nil if the user has no other machine. added names those that may be yet to connect.
	connect func() (*cluster.Home, error)
	added   func() []string

	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	// changed fires when current or unreachable does.
	changed  notify.Signal
	resolved resolved

	connecting  sync.Mutex
	mu          sync.Mutex
	current     *cluster.Home
	unreachable error
	// posted closes once the newest offer is in its queue, which keeps them in order.
	posted <-chan struct{}
	// visited has the directories that have a link, by machine and worker, and untidy the machines that may have some to remove.
	visited map[[2]string]chan struct{}
	untidy  map[string]bool
	tidying notify.Signal
}

// NewFleet connects to nothing until it is used, or replaced says that connect has another answer.
func NewFleet(machine *local.Machine, connect func() (*cluster.Home, error), added func() []string, replaced func() <-chan struct{}) *Fleet {
	posted := make(chan struct{})
	close(posted)
	f := &Fleet{machine: machine, connect: connect, added: added, posted: posted, visited: map[[2]string]chan struct{}{}, untidy: map[string]bool{}}
	f.ctx, f.stop = context.WithCancel(context.Background())
	next := replaced()
	f.background.Go(func() {
		for {
			select {
			case <-next:
				next = replaced()
				_, _ = f.home() // whoever needs it is told the error
			case <-f.ctx.Done():
				return
			}
		}
	})
	return f
}

// Close is for when no run is left.
func (f *Fleet) Close() {
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	f.background.Wait()
}

// goBackground needs mu.
func (f *Fleet) goBackground(do func()) {
	if f.ctx.Err() == nil {
		f.background.Go(do)
	}
}

// home is nil, with no error, if the user has no other machine.
func (f *Fleet) home() (*cluster.Home, error) {
	f.connecting.Lock()
	defer f.connecting.Unlock()
	h, err := f.connect()
	f.mu.Lock()
	defer f.mu.Unlock()
	if h != f.current || (err == nil) != (f.unreachable == nil) {
		defer f.changed.Fire()
		if h != nil {
			f.goBackground(func() { f.keepTidy(h) })
		}
	}
	f.current, f.unreachable = h, err
	return h, err
}

func (f *Fleet) lastHome() (*cluster.Home, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current, f.unreachable
}

// awaitHome gives a cluster that cannot be reached a lease to come back, and otherwise fails with node.ErrGone.
func (f *Fleet) awaitHome(ctx context.Context, e *local.Environment) (*cluster.Home, error) {
	ctx, stop := withLease(ctx, e)
	defer stop()
	changed := f.changed.Next()
	h, err := f.home()
	for h == nil && err != nil {
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		changed = f.changed.Next()
		h, err = f.lastHome()
	}
	if h == nil {
		return nil, node.ErrGone
	}
	return h, nil
}

// withLease is a context that ends, with node.ErrGone, after a lease.
func withLease(ctx context.Context, e *local.Environment) (context.Context, func()) {
	ctx, end := context.WithCancelCause(ctx)
	stop := awake.AfterFunc(e.Config().Machines.Lease, func() { end(node.ErrGone) })
	return ctx, func() { stop(); end(nil) }
}

// needsOf is for work under these rules, on any machine or on one. It fails with node.ErrNoMachine if that may not have it.
func needsOf(e *local.Environment, rules run.Rules, machine string, fit fitness) (n cluster.Needs, _ error) {
	detail, err := json.Marshal(fit)
	if n.Detail = string(detail); len(rules.Copy) > 0 {
		n.Names = append([]string{}, e.Config().Machines.Copy...)
	}
	if machine == "" {
		return n, err
	} else if n.Names != nil && !slices.Contains(n.Names, machine) {
		return n, fmt.Errorf("%w, as the project has `copy` files, and `machines.copy` in %s does not name %s", node.ErrNoMachine, e.SettingsFile(), machine)
	}
	n.Names = []string{machine}
	return n, err
}

func needsOfRun(ctx context.Context, e *local.Environment, r run.Run, machine string) (cluster.Needs, error) {
	models := append([]run.Model{r.Model}, r.Lineup.Models...)
	if r.Lineup.Reviews() {
		models = append(models, r.Lineup.Reviewer)
	}
	fit := fitness{Models: models}
	if machine == "" {
		fit.Setup = setupKey(r)
	}
	needs, err := needsOf(e, r.Merge.Rules, machine, fit)
	if err == nil {
		err = e.StaysHere(ctx, r.Merge.Rules)
	}
	return needs, err
}

func needsOfCheck(e *local.Environment, rules run.Rules) cluster.Needs {
	needs, _ := needsOf(e, rules, "", fitness{}) // only a named machine can be refused
	needs.Check, needs.Platforms = true, append([]string{cluster.Platform}, e.Config().Machines.Platforms...)
	return needs
}

// matching are the nodes, present or not, that the needs allow. Those with no problem come first.
func matching(h *cluster.Home, needs cluster.Needs) (present, absent []cluster.Status) {
	var troubled []cluster.Status
	for _, n := range h.Nodes() {
		switch n.Problem = n.ProblemWith(needs); {
		case !needs.Allows(n):
		case !n.Present:
			absent = append(absent, n)
		case n.Problem != "":
			troubled = append(troubled, n)
		default:
			present = append(present, n)
		}
	}
	return append(present, troubled...), absent
}
