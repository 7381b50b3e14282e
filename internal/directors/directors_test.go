package directors

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"troupe/internal/agent"
	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/engine"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// machine is an environment, node and workspace on which no session opens: open says when, and with which error.
type machine struct {
	engine.Environment
	node.Workspace
	open func(context.Context, run.Run) error
	run  run.Run
}

func (machine) Config() config.Config       { return config.Default() }
func (machine) Fingerprint() string         { return "the same" }
func (machine) Redact(text string) string   { return text }
func (machine) MaskKeys(text string) string { return text }

func (machine) Place(context.Context, *run.Run, api.ModelHints) (int, error) { return 1, nil }
func (machine) Work(context.Context) (run.Work, []string, error)             { return run.Work{}, nil, nil }

func (m machine) Open(ctx context.Context, _ node.SessionSpec) (node.Session, error) {
	return nil, m.open(ctx, m.run)
}

func (m machine) Node(r run.Run) node.Node {
	m.run = r
	return fakeNode{workspace: m}
}

type fakeNode struct {
	node.Node
	workspace node.Workspace
}

func (fakeNode) Fence(run.Attempt) {}

func (n fakeNode) Acquire(context.Context, run.Attempt, node.Reporter) (node.Workspace, error) {
	return n.workspace, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, open func(context.Context, run.Run) error) *Registry {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	st := must(store.Open(filepath.Join(t.TempDir(), "troupe.db")))
	e := must(engine.New(engine.Options{
		Store:       st,
		Environment: func(api.Caller, string) (engine.Environment, error) { return machine{open: open}, nil },
		LeadRole:    func(context.Context, engine.Lead) agent.Role { return agent.Worker{} },
	}))
	reg := must(New(e, func() time.Duration { return time.Hour }))
	t.Cleanup(func() {
		reg.Close()
		e.Close()
		_ = st.Close()
	})
	return reg
}

func (reg *Registry) shell() *Client { return reg.Attach(api.Caller{}, "/project") }

func (reg *Registry) startLead(t *testing.T) run.Run {
	spawn := engine.Spawn{SpawnRequest: api.SpawnRequest{RequestID: "lead", Task: "lead"}, Origin: reg.shell().Origin, Kind: run.KindLead}
	return must(reg.engine.Spawn(t.Context(), spawn)).Run
}

func TestOfSeveralWaitsAtOnceOneGetsAnOutcome(t *testing.T) {
	reg := start(t, func(context.Context, run.Run) error { return io.EOF })
	for round := range 50 {
		must(reg.shell().Spawn(t.Context(), api.SpawnRequest{RequestID: fmt.Sprint(round), Task: "work"}))
		var waits sync.WaitGroup
		var got atomic.Int32
		for range 6 {
			waits.Go(func() {
				cl := reg.shell()
				defer cl.Detach()
				if w := must(cl.Wait(t.Context(), api.WaitRequest{})); w.Outcome != nil {
					got.Add(1)
					must(cl.Acknowledge(t.Context(), []run.Receipt{w.Outcome.Run.Receipt()}))
				}
			})
		}
		if waits.Wait(); got.Load() != 1 {
			t.Fatalf("%d waits got the outcome", got.Load())
		}
	}
}

func TestALeadsWorkersAreKilledWithItThoughTheCallerLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := start(t, func(context.Context, run.Run) error {
			time.Sleep(time.Minute)
			return dsh.ErrHostLost
		})
		lead := reg.startLead(t)
		worker := must(reg.Attach(api.Caller{Director: lead.DirectorName()}, "/project").Spawn(t.Context(), api.SpawnRequest{RequestID: "w", Task: "work"}))
		synctest.Wait()
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, _ = reg.shell().Kill(impatient, api.KillRequest{Run: lead.ID})
		time.Sleep(time.Hour)
		if state := must(reg.store.Run(worker.ID)).State; state != run.Killed {
			t.Errorf("the worker ended as %s", state)
		}
	})
}

func TestALeadsLossesCountOnlyInQuickSuccession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var losses atomic.Int32
		reg := start(t, func(context.Context, run.Run) error {
			if losses.Add(1) == 3 {
				time.Sleep(time.Hour)
			}
			return dsh.ErrHostLost
		})
		reg.startLead(t)
		if time.Sleep(2 * time.Hour); losses.Load() != 5 {
			t.Errorf("the Lead ended at loss %d, and should have at the third after its steady hour", losses.Load())
		}
	})
}
