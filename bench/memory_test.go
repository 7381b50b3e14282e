package bench

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// memory sums a field of /proc/PID/FILE over processes, in bytes.
func memory(b *testing.B, pids []int, file, field string) (total int) {
	for _, pid := range pids {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		rig.Must(b, err)
		_, value, _ := strings.Cut(string(text), "\n"+field+":")
		var kB int
		_, err = fmt.Sscan(value, &kB)
		rig.Must(b, err)
		total += kB << 10
	}
	return total
}

func rss(b *testing.B, pids []int) int { return memory(b, pids, "smaps_rollup", "Rss") }
func pss(b *testing.B, pids []int) int { return memory(b, pids, "smaps_rollup", "Pss") }

func daemonAndHosts(r *rig.Rig) []int {
	status := r.Status()
	pids := []int{status.PID}
	if status.Watchdog != 0 {
		pids = append(pids, status.Watchdog)
	}
	for _, host := range status.Hosts {
		pids = append(pids, host.PID)
	}
	return pids
}

// supervisors are the daemon's descendants, but for its hosts and its watchdog. No command may be running.
func supervisors(r *rig.Rig) []int {
	processes, err := process.Processes()
	rig.Must(r.T, err)
	children := map[int][]int{}
	for _, p := range processes {
		if parent, err := p.Ppid(); err == nil { // or it has ended
			children[int(parent)] = append(children[int(parent)], int(p.Pid))
		}
	}
	counted := daemonAndHosts(r)
	pids := slices.DeleteFunc(children[counted[0]], func(pid int) bool { return slices.Contains(counted, pid) })
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

// hold starts n workers, and returns once all have a request open.
func (m *model) hold(n int) []arrival {
	for range n {
		m.r.Spawn(m.brief)
	}
	held, _ := m.gather(n)
	return held
}

func awaitCompleted(r *rig.Rig, runs int) {
	for range runs {
		r.Troupe("wait").Exits(0)
	}
}

func finishAll(held []arrival) {
	for _, a := range held {
		a.answer(scripted.Say(result()))
	}
}

func sixteenLive(b *testing.B, t *table) {
	const workers = 16
	r := rig.Own(b)
	m := newModel(r)
	var ourRSS, ourPSS []int
	for range 3 {
		held := m.hold(workers)
		pids := daemonAndHosts(r)
		ourRSS, ourPSS = append(ourRSS, rss(b, pids)), append(ourPSS, pss(b, pids))
		finishAll(held)
		awaitCompleted(r, workers)
	}
	// Processes that run the same executable would share its pages, and lower each other's PSS.
	r.Troupe("daemon", "stop").Exits(0)

	var pids []int
	for range workers {
		pids = append(pids, startStock(r, m.brief).Process.Pid)
		m.next() // each rewrites its home as it boots, so they take turns
	}
	t.compare("RSS with 16 live workers", mebibytes(ourRSS...), "16 of stock DSH", mebibytes(rss(b, pids)), ratioAtMost(1.0/12))
	t.compare("The same as PSS", mebibytes(ourPSS...), "16 of stock DSH", mebibytes(pss(b, pids)), target{})
}

func crowdLive(b *testing.B, t *table) {
	const workers, limit = 200, 500
	r := rig.Own(b)
	r.Configure(fmt.Sprintf("workers: %d\n", workers))
	m := newModel(r)
	for _, a := range m.hold(workers) {
		a.answer(scripted.Bash("echo $((6 * 7))"))
	}
	held, _ := m.gather(workers)
	for _, a := range held {
		rig.Contains(b, a.LastResult(), "42")
	}
	supervising := mebibytes(pss(b, supervisors(r)))
	finishAll(held)
	awaitCompleted(r, workers)
	peak := mebibytes(memory(b, daemonAndHosts(r), "status", "VmHWM"))
	t.add("Peak RSS with 200 live workers, which all ran a command and completed", peak.String(), "", "",
		atMost(limit, "MiB").text, verdictOf(peak.median() <= limit))
	t.add("Their supervisors, as PSS", supervising.String(), "", "", "", "")
}

func manyRuns(b *testing.B, t *table) {
	const runs, batch = 2000, 10
	r := rig.Own(b)
	brief := r.Scripted(func(context.Context, scripted.Request) scripted.Reply { return scripted.Say("Done.") }).Brief
	var samples, first []int
	for range runs / batch {
		var commands []*rig.Process
		for range batch {
			commands = append(commands, r.Background("run", brief))
		}
		for _, command := range commands {
			command.Wait().Exits(0)
		}
		pids := daemonAndHosts(r)
		if first == nil {
			first = pids
		}
		rig.Equal(b, "the daemon and its host", fmt.Sprint(pids), fmt.Sprint(first))
		samples = append(samples, rss(b, pids))
	}
	quarter := len(samples) / 4
	t.compare("RSS during runs 1,501 to 2,000 in one host", mebibytes(samples[3*quarter:]...),
		"runs 501 to 1,000", mebibytes(samples[quarter:2*quarter]...), ratioAtMost(1.05))
}
