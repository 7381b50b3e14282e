package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"troupe/internal/api"
	"troupe/internal/awake"
	"troupe/internal/cluster"
	"troupe/internal/node"
)

// A node's directory goes only once the daemon has all its files. The same step brings home what a lost machine had not sent.

// lock takes a worker's directory on a machine. If it is taken, the channel closes once it is free.
func (f *Fleet) lock(machine, worker string) (unlock func(), _ <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := [2]string{machine, worker}
	if other := f.visited[key]; other != nil {
		return nil, other
	}
	free := make(chan struct{})
	f.visited[key] = free
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.visited, key)
		close(free)
	}, nil
}

// Tidy need not survive a crash: each machine is tidied when it connects.
func (f *Fleet) Tidy(machine string) {
	f.mu.Lock()
	f.untidy[machine] = true
	f.mu.Unlock()
	f.tidying.Fire()
}

// keepTidy runs while h is the daemon's cluster. Machines do not wait for each other, as one that is cut off takes a lease to fail.
func (f *Fleet) keepTidy(h *cluster.Home) {
	wasPresent, begun := map[string]bool{}, map[string]bool{} // begun is under mu
	for {
		left, changed, asked := f.changed.Next(), h.Changed(), f.tidying.Next()
		nodes := h.Nodes()
		f.mu.Lock()
		if f.current != h {
			f.mu.Unlock()
			return
		}
		for _, n := range nodes {
			f.untidy[n.Name] = f.untidy[n.Name] || !wasPresent[n.Name]
			if wasPresent[n.Name] = n.Present; !n.Present || !f.untidy[n.Name] || begun[n.Name] {
				continue
			}
			f.untidy[n.Name], begun[n.Name] = false, true
			f.goBackground(func() {
				err := f.tidy(f.ctx, n.Name)
				if err != nil && f.ctx.Err() == nil {
					slog.Warn("tidy a machine", "machine", n.Name, "error", err)
				}
				// One that was cut off may never be seen to be absent.
				again := node.IsCutOff(err) && n.Problem == "" && awake.Sleep(f.ctx, time.Second)
				f.mu.Lock()
				f.untidy[n.Name] = f.untidy[n.Name] || again
				delete(begun, n.Name)
				f.mu.Unlock()
				f.tidying.Fire()
			})
		}
		f.mu.Unlock()
		select {
		case <-left:
		case <-changed:
		case <-asked:
		case <-f.ctx.Done():
			return
		}
	}
}

func (f *Fleet) tidy(ctx context.Context, machine string) error {
	e, _ := f.machine.Environment(api.Caller{}, "") // a link needs no settings
	v := f.visit(e, machine, rand.Text(), nil)
	hosted, err := ask(ctx, v, list, api.None{})
	v.close()
	for i := 0; i < len(hosted) && !node.IsCutOff(err); i++ {
		err = errors.Join(err, f.tidyWorker(ctx, machine, hosted[i]))
	}
	return err
}

func (f *Fleet) tidyWorker(ctx context.Context, machine string, w hostedWorker) error {
	unlock, busy := f.lock(machine, w.Worker)
	if busy != nil { // whatever makes it unwanted asks for another tidying
		return nil
	}
	defer unlock()
	if wanted, err := f.machine.Wants(w.Worker, machine); wanted || err != nil {
		return err
	}
	e, _ := f.machine.Environment(api.Caller{}, w.Checkout) // git needs no settings
	v := f.visit(e, machine, w.Worker, unheard{})
	defer v.close()
	_, err := ask(ctx, v, leave, api.None{})
	return err
}

// unheard is the node.Reporter of work that is no run's.
type unheard struct{}

func (unheard) Activity(string) {}
func (unheard) Note(string)     {}
