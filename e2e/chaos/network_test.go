package chaos

import (
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig/broker"
)

// networkFaultsPerEpisode leaves an episode that is stuck to fail, where a later fault might free it.
const networkFaultsPerEpisode = 170

// faultChance is lower for the phases that come often and early, which would otherwise get all the faults.
var faultChance = map[string]float64{"setup": 0.4, "working": 0.7, "commit": 0.9, "check": 0.7, "repair": 1, "question": 1}

// outage is a kind of fault. It befalls a node that is at work, or the daemon or the broker, which that node needs.
type outage struct {
	of, name string
	// weight is how often it is chosen. Those that cost a boot of DSH are rare.
	weight int
	// cause returns once the fault is over. It calls last to let the fault's time pass.
	cause func(e *episode, m *machine, last func())
}

var outages = []outage{
	{"node", "cut", 16, func(_ *episode, m *machine, last func()) { breakLink(m.link, m.link.Cut, last) }},
	{"node", "drop", 16, func(_ *episode, m *machine, last func()) { breakLink(m.link, m.link.Drop, last) }},
	{"node", "sleep", 8, func(_ *episode, m *machine, last func()) { suspend(m.isNode, hostIn(m.state()), last) }},
	{"node", "kill", 4, func(_ *episode, m *machine, last func()) { m.crash(last) }},
	{"node", "wipe", 2, func(_ *episode, m *machine, last func()) { m.crash(func() { m.wipe(); last() }) }},
	{"daemon", "cut", 4, func(e *episode, _ *machine, last func()) { breakLink(e.fleet.link, e.fleet.link.Cut, last) }},
	{"daemon", "drop", 4, func(e *episode, _ *machine, last func()) { breakLink(e.fleet.link, e.fleet.link.Drop, last) }},
	{"daemon", "sleep", 4, func(e *episode, _ *machine, last func()) { suspend(e.isDaemon, hostIn(e.State("")), last) }},
	{"broker", "restart", 4, func(e *episode, _ *machine, last func()) { restart(e.fleet.broker, last) }},
	{"broker", "wipe", 4, func(e *episode, _ *machine, last func()) {
		restart(e.fleet.broker, func() { e.fleet.broker.Wipe(); last() })
	}},
}

func breakLink(link *broker.Proxy, how, last func()) {
	how()
	last()
	link.Heal()
}

func restart(b *broker.Broker, last func()) {
	b.Stop()
	last()
	b.Start()
}

// suspend stops a daemon or a node with its hosts.
func suspend(owner, host func(*process.Process) bool, last func()) {
	stopped := signalOwn(syscall.SIGSTOP, func(p *process.Process) bool { return owner(p) || host(p) })
	last()
	for _, p := range stopped {
		_ = p.Signal(syscall.SIGCONT) // it may have been killed
	}
}

func (m *machine) state() string { return m.State("nodes/" + m.Name) }

func (m *machine) isNode(p *process.Process) bool {
	if int(p.Pid) != m.process.Load().Pid {
		return false
	}
	cwd, _ := p.Cwd()
	return cwd == m.Home
}

func chooseOutage(random *rand.Rand) outage {
	for {
		if o := outages[random.IntN(len(outages))]; random.IntN(outages[0].weight) < o.weight {
			return o
		}
	}
}

// disrupt causes up to count network faults, each just after a node's sign of work, and a few kills besides.
// Faults of different machines overlap. All are over when it returns how many there were.
func (e *episode) disrupt(random *rand.Rand, count int, killed map[string]int, over <-chan struct{}) (caused int) {
	f := e.fleet
	var lasting sync.WaitGroup
	defer lasting.Wait()
	var afflicted sync.Map
	for caused < count {
		var s sign
		select {
		case s = <-f.signs:
		case <-e.pulse.beats:
			continue
		case <-time.After(longestPause):
			e.T.Errorf("nothing happened for %s:\n%s%s", longestPause, e.Troupe("list").Stdout, e.Troupe("machine", "list").Stdout)
			return caused
		case <-over:
			return caused
		}
		if random.Float64() > faultChance[s.phase] {
			continue
		}
		if random.IntN(24) == 0 {
			victim := []string{"daemon", "daemon", "daemon", "host", "shell", "mcp"}[random.IntN(6)]
			if victim == "host" && len(signalOwn(syscall.SIGKILL, hostIn(s.node.state()))) > 0 || victim != "host" && e.kill(victim) {
				killed[victim]++
				e.T.Logf("%s kill of %s in %s on %s", time.Now().Format(time.StampMilli), victim, s.phase, s.node.Name)
			}
			continue
		}
		// Half are followed by another, which falls beside them or in the recovery from them.
		series := map[string][]func(){}
		for more := true; more && caused < count; more = random.IntN(2) == 0 {
			o := chooseOutage(random)
			target := o.of
			if target == "node" {
				target = s.node.Name
			}
			if _, is := afflicted.LoadOrStore(target, nil); !is || series[target] != nil {
				series[target] = append(series[target], e.plan(random, o, s, series[target] != nil))
				caused++
			}
		}
		for target, faults := range series {
			lasting.Go(func() {
				defer afflicted.Delete(target)
				for _, fault := range faults {
					fault()
				}
			})
		}
	}
	return caused
}

// plan counts a fault, and chooses when it begins and how long it lasts.
func (e *episode) plan(random *rand.Rand, o outage, s sign, follows bool) func() {
	delay := time.Duration(random.ExpFloat64() * float64(80*time.Millisecond))
	if follows {
		s.phase, delay = "recovery", 4*delay
	}
	kind, leases := o.of+" "+o.name+" short", 0.5*random.Float64()
	if random.IntN(10) < 3 {
		kind, leases = o.of+" "+o.name+" long", 1+2.5*random.Float64()
	}
	e.fleet.total++
	e.fleet.kinds[kind]++
	e.fleet.phases[s.phase]++
	return func() {
		time.Sleep(delay)
		e.T.Logf("%s %s (%.1f leases) in %s on %s", time.Now().Format(time.StampMilli), kind, leases, s.phase, s.node.Name)
		o.cause(e, s.node, func() { time.Sleep(time.Duration(leases * float64(machineLease))) })
	}
}
