package machines

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"troupe/internal/cluster"
	"troupe/internal/config"
	"troupe/internal/notify"
)

// target is the settings that a broker's connection depends on. With no URL the broker is embedded.
type target struct {
	url         string
	credentials config.Secret
	lease       time.Duration
}

func targetOf(cfg config.Config) target {
	return target{cfg.Cluster, cfg.ClusterCredentials, cfg.Machines.Lease}
}

// broker keeps a cluster.Home on the user's cluster, or on an embedded server with a keeper for each added machine.
type broker struct {
	target
	manager *Manager
	stop    context.CancelFunc
	done    chan struct{}
	// tried closes after the first attempt, or when that has had firstWait.
	tried     chan struct{}
	markTried func()
	rewanted  notify.Signal

	mu      sync.Mutex
	home    *cluster.Home
	err     error
	records []Record
	keepers map[string]*keeper
}

func (m *Manager) startBroker(t target, records []Record) *broker {
	ctx, stop := context.WithCancel(context.Background())
	b := &broker{
		target: t, manager: m, stop: stop, done: make(chan struct{}), tried: make(chan struct{}),
		err: errConnecting, records: records, keepers: map[string]*keeper{},
	}
	b.markTried = sync.OnceFunc(func() { close(b.tried) })
	if t.url != "" {
		time.AfterFunc(firstWait, b.markTried)
	}
	previous := m.previous
	m.running.Go(func() {
		defer close(b.done)
		defer b.markTried()
		if previous != nil {
			<-previous
		}
		m.retry(ctx, func() {
			err := b.connect(ctx)
			if _, before := b.look(); ctx.Err() == nil && (before == nil || before.Error() != err.Error()) {
				slog.Warn("no connection to other machines", "error", err)
			}
			b.set(nil, err)
		})
	})
	return b
}

func (b *broker) set(home *cluster.Home, err error) {
	b.mu.Lock()
	b.home, b.err = home, err
	b.mu.Unlock()
	b.markTried()
	b.manager.changed.Fire()
	b.manager.replaced.Fire()
}

func (b *broker) look() (*cluster.Home, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.home, b.err
}

func (b *broker) await() (*cluster.Home, error) {
	<-b.tried
	return b.look()
}

func (b *broker) want(records []Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.records, records) {
		b.records = records
		b.rewanted.Fire()
	}
}

func (b *broker) wanted() []Record {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.records
}

// connect returns when ctx ends or the connection is given up. Each attempt reads the credentials afresh.
func (b *broker) connect(ctx context.Context) error {
	version, err := Version()
	if err != nil {
		return err
	}
	var login cluster.Login
	if b.url == "" {
		server, err := cluster.Embed(b.manager.home.Join("broker"))
		if err != nil {
			return err
		}
		defer server.Close()
		login = server.Login()
	} else if login, err = ClusterLogin(b.manager.home, b.url, b.credentials); err != nil {
		return err
	}
	conn, err := cluster.Connect(ctx, login)
	if err != nil {
		return err
	}
	defer conn.Close()
	keepConn := context.AfterFunc(ctx, conn.Close) // NewHome waits out an election
	home, err := cluster.NewHome(conn, b.manager.id, version, b.lease)
	if keepConn(); err != nil {
		return err
	}
	defer home.Close()
	b.set(home, nil)

	// The keepers end first, so that their nodes can still say that they go.
	var keeping sync.WaitGroup
	defer keeping.Wait()
	ctx, stopKeepers := context.WithCancel(ctx)
	defer stopKeepers()
	defer b.clearKeepers()
	for {
		rewanted, changed := b.rewanted.Next(), home.Changed()
		b.matchKeepers(ctx, &keeping, login, version)
		b.saveNames(home)
		b.manager.changed.Fire()
		select {
		case <-rewanted:
		case <-changed:
		case <-conn.Done():
			return conn.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *broker) clearKeepers() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.keepers)
}

func (b *broker) matchKeepers(ctx context.Context, keeping *sync.WaitGroup, login cluster.Login, version string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	stopped := map[string]*keeper{}
	for name, k := range b.keepers {
		if !slices.Contains(b.records, k.Record) {
			k.stop()
			stopped[name] = k
			delete(b.keepers, name)
		}
	}
	for _, r := range b.records {
		if b.keepers[r.Name] != nil {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		k := &keeper{Record: r, manager: b.manager, login: login, version: version, lease: b.lease, stop: stop, done: make(chan struct{})}
		b.keepers[r.Name] = k
		keeping.Go(func() {
			defer close(k.done)
			if earlier := stopped[r.Name]; earlier != nil {
				<-earlier.done
			}
			k.keep(ctx)
		})
	}
}

// keeperOf is the zero state until the record has its keeper.
func (b *broker) keeperOf(r Record) keeperState {
	b.mu.Lock()
	defer b.mu.Unlock()
	if k := b.keepers[r.Name]; k != nil && k.Record == r {
		return k.look()
	}
	return keeperState{}
}

// saveNames is for completion, which does without them if it must.
func (b *broker) saveNames(home *cluster.Home) {
	var names []string
	for _, node := range home.Nodes() {
		names = append(names, node.Name)
	}
	if file := b.manager.home.Join(namesFile); b.url == "" {
		_ = os.Remove(file)
	} else if len(names) > 0 {
		_ = os.WriteFile(file, []byte(strings.Join(names, "\n")+"\n"), 0o600)
	}
}
