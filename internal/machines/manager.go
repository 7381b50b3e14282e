package machines

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/notify"
	"troupe/internal/run"
)

const (
	// firstWait is the most that a cluster which does not answer holds up spawns, once.
	firstWait = 2 * time.Second

	minRetry, maxRetry = 250 * time.Millisecond, 2 * time.Minute
	// urgedRetry is the wait while the user is giving commands. More failed logins than that get a host banned.
	urgedRetry = 5 * time.Second
	// lasted is how long a connection must hold for the waits to start over.
	lasted = 30 * time.Second
)

// Manager is the daemon's connection to other machines. It starts nothing until there are some.
type Manager struct {
	home home.Dir
	id   string
	// changed fires when a broker or a keeper has news, and urged when a client attaches.
	changed, urged notify.Signal
	replaced       notify.Signal
	running        sync.WaitGroup

	mu     sync.Mutex
	closed bool
	env    dsh.Env
	broker *broker
	// previous closes when the last broker has let go of its directory and its nodes.
	previous <-chan struct{}
}

// New takes the store's salt, which lasts as long as the home.
func New(troupeHome home.Dir, salt string) *Manager {
	return &Manager{home: troupeHome, id: fmt.Sprintf("%.24s", run.Digest("machines", salt))}
}

// Attached starts connecting, so that the nodes are there by the client's first spawn.
func (m *Manager) Attached(cfg config.Config, caller api.Caller) {
	_, _ = m.follow(cfg, caller) // Home and List report it
	m.mu.Lock()
	m.adopt(caller)
	m.mu.Unlock()
	m.urged.Fire()
}

// adopt takes the environment for ssh. A client with a thin one, such as an MCP server, must not take the agent away.
func (m *Manager) adopt(caller api.Caller) {
	const agent = "SSH_AUTH_SOCK"
	if m.broker == nil || caller.Env["PATH"] == "" {
		return
	}
	env := maps.Clone(dsh.Env(caller.Env))
	if env[agent] == "" && m.env[agent] != "" {
		env[agent] = m.env[agent]
	}
	m.env = env
}

func (m *Manager) environment() dsh.Env {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.env == nil {
		return dsh.ParseEnv(os.Environ())
	}
	return m.env
}

// Home is nil, with no error, if there is no cluster and no added machine. It is another one after a change of
// the settings or a connection that was given up, and the one before is then closed.
func (m *Manager) Home(cfg config.Config, caller api.Caller) (*cluster.Home, error) {
	b, err := m.follow(cfg, caller)
	if b == nil {
		return nil, err
	}
	return b.await()
}

// Replaced closes when Home would give another answer. Take it before asking.
func (m *Manager) Replaced() <-chan struct{} { return m.replaced.Next() }

// Added names the added machines, which count only while `cluster` is not set.
func (m *Manager) Added() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.broker == nil {
		return nil
	}
	return namesOf(m.broker.wanted())
}

// follow makes the broker and the keepers match the settings and the records.
func (m *Manager) follow(cfg config.Config, caller api.Caller) (_ *broker, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, api.ErrStopping
	}
	want := targetOf(cfg)
	if m.broker == nil && want.url != "" || m.broker != nil && m.broker.target != want {
		// An older run has older settings, which must not change anything back.
		if cfg, err = config.Load(string(m.home), ""); err == nil {
			want = targetOf(cfg)
		} else if m.broker != nil {
			want = m.broker.target
		}
	}
	var records []Record
	if want.url == "" {
		if records, err = Records(m.home); err != nil {
			return nil, err
		}
	}
	needed := want.url != "" || len(records) > 0
	if m.broker != nil && (!needed || m.broker.target != want) {
		m.broker.stop()
		m.broker, m.previous = nil, m.broker.done
		m.replaced.Fire()
	}
	if !needed {
		return nil, nil
	}
	if m.broker == nil {
		m.broker = m.startBroker(want, records)
		m.adopt(caller) // the keepers wait for this lock
	}
	m.broker.want(records)
	return m.broker, nil
}

// Close returns once the added machines' nodes have stopped, or have had their time to.
func (m *Manager) Close() {
	m.mu.Lock()
	m.closed = true
	if m.broker != nil {
		m.broker.stop()
	}
	m.mu.Unlock()
	m.running.Wait()
}

// retry calls attempt until ctx ends, with waits that grow while it keeps returning soon.
func (m *Manager) retry(ctx context.Context, attempt func()) {
	for wait := minRetry; ctx.Err() == nil; wait = min(2*wait, maxRetry) {
		began := time.Now()
		if attempt(); time.Since(began) > lasted {
			wait = minRetry
		}
		due, soonest, urged := time.After(wait), time.After(min(wait, urgedRetry)), m.urged.Next()
		select {
		case <-urged:
			due = soonest
		case <-due:
			continue
		case <-ctx.Done():
		}
		select {
		case <-due:
		case <-ctx.Done():
		}
	}
}

var errConnecting = errors.New("the cluster has not answered yet")
