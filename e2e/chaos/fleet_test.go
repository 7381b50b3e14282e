package chaos

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"troupe/e2e/rig"
	"troupe/e2e/rig/broker"
)

const machineLease = 2 * time.Second

var login = broker.Alice + ":" + broker.Password(broker.Alice)

// fleet is a broker and its nodes, which last through all episodes. Every way to the broker can be broken.
type fleet struct {
	broker *broker.Broker
	// link is the daemon's.
	link  *broker.Proxy
	nodes []*machine
	// signs tell that a node has begun a phase of some work. Commands write theirs to pipe.
	signs chan sign
	pipe  string

	// The network faults so far, by kind and by the phase that they followed, and what came of them.
	total                 int
	kinds, phases, effect map[string]int
}

type sign struct {
	node  *machine
	phase string
}

// machine is a node that is started again whenever it ends, as systemd would.
type machine struct {
	*rig.Node
	link *broker.Proxy
	log  *rig.Stream
	// off is held to keep it from starting, and alive while its process is.
	off, alive sync.Mutex
	process    atomic.Pointer[os.Process]
	// disk counts its wipes.
	disk int
}

func startFleet(r *rig.Rig, nodes int) *fleet {
	f := &fleet{broker: broker.Start(r.T, broker.Options{}), signs: make(chan sign, 8), pipe: filepath.Join(records(r), "signs")}
	f.link, f.kinds, f.phases, f.effect = f.broker.Proxy(r.T), map[string]int{}, map[string]int{}, map[string]int{}
	r.Write(r.State("cluster.creds"), login)
	rig.Must(r.T, os.MkdirAll(records(r), 0o700))
	for i := range nodes {
		m := &machine{link: f.broker.Proxy(r.T), log: rig.NewStream(r.T)}
		m.Node = r.Node(fmt.Sprint("node", i), m.link.URL, login, 0)
		m.Configure(fmt.Sprintf("writable: [%s]\n", records(r)))
		m.Write("key", m.Key+"\n")
		m.nameDisk()
		f.nodes = append(f.nodes, m)
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			m.keepRunning(r.T.Context())
		}()
		r.T.Cleanup(func() {
			if <-stopped; r.T.Failed() {
				r.T.Logf("the log of %s:\n%s", m.Name, m.log)
			}
		})
	}
	rig.Must(r.T, syscall.Mkfifo(f.pipe, 0o600))
	signs, err := os.OpenFile(f.pipe, os.O_RDWR, 0)
	rig.Must(r.T, err)
	r.T.Cleanup(func() { _ = signs.Close() })
	go func() {
		for lines := bufio.NewScanner(signs); lines.Scan(); {
			phase, home, _ := strings.Cut(lines.Text(), " ")
			f.sign(home, phase)
		}
	}()
	return f
}

func (f *fleet) settings() string {
	if f == nil {
		return ""
	}
	return fmt.Sprintf("cluster: %s\nmachines: {lease: %s}\n", f.link.URL, machineLease)
}

// signal is a command that gives a sign, and then lasts long enough for a fault to fall in it.
func (f *fleet) signal(phase string) string {
	if f == nil {
		return "true"
	}
	return fmt.Sprintf(`echo %s "$HOME" >%s; sleep 0.1`, phase, f.pipe)
}

// sign names a node by its key or its home. Any other is the daemon's machine.
func (f *fleet) sign(by, phase string) {
	for i := 0; f != nil && i < len(f.nodes); i++ {
		if m := f.nodes[i]; by == m.Key || by == m.Home {
			select {
			case f.signs <- sign{m, phase}:
			default:
			}
		}
	}
}

func (f *fleet) tally() string {
	if f == nil {
		return ""
	}
	return fmt.Sprintf("; %d network faults: %v, in %v, leading to %v", f.total, f.kinds, f.phases, f.effect)
}

func (m *machine) keepRunning(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		var log strings.Builder
		cmd := exec.CommandContext(ctx, rig.Binary, "node", "--join", m.link.URL, "--name", m.Name, "--slots", "4")
		cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = m.Dir, m.Env.List(), &log, time.Minute
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		m.off.Lock()
		m.alive.Lock()
		err := cmd.Start()
		m.process.Store(cmd.Process)
		m.off.Unlock()
		if err == nil {
			err = cmd.Wait()
		}
		m.alive.Unlock()
		fmt.Fprintf(m.log, "%sended: %v\n", &log, err)
		// One that cannot make its first connection exits.
		if ctx.Err() == nil && cmd.ProcessState.ExitCode() >= 0 && strings.Contains(log.String(), "joined") {
			m.T.Errorf("%s ended by itself: %v\n%s", m.Name, err, &log)
		}
	}
}

// crash kills the node, and keeps it down until meanwhile returns.
func (m *machine) crash(meanwhile func()) {
	m.off.Lock()
	defer m.off.Unlock()
	_ = m.process.Load().Kill() // it may have found no broker
	m.alive.Lock()
	defer m.alive.Unlock()
	meanwhile()
}

// wipe leaves a node that has crashed only what its owner gave it.
func (m *machine) wipe() {
	eventually(func() bool { return len(processesIn(m.State(""))) == 0 })
	entries, _ := os.ReadDir(m.State(""))
	for _, entry := range entries {
		if name := entry.Name(); name != "cluster.creds" && name != "config.yaml" {
			_ = os.RemoveAll(m.State(name)) // what stays is one more thing for the node to meet
		}
	}
	m.disk++
	m.nameDisk()
}

// diskName is in the file `disk`, from which a command learns where it is.
func (m *machine) diskName() string { return fmt.Sprint(m.Name, "-", m.disk) }
func (m *machine) nameDisk()        { m.Write("disk", m.diskName()+"\n") }
