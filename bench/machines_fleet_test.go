package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/run"
)

func largeFleet(b *testing.B, t *table) {
	const slots = 10
	runs := taskCount(b, 1000)
	nodes := (runs + slots - 1) / slots
	r, server := inCluster(b, "workers: 0\n")
	configure(r, "check: test -e README.md\n")
	f := newSimulatedFleet(r, server.URL, runs)

	// A node of another version is told the daemon's.
	stop := f.join("probe", "another", 0)
	_, version, _ := strings.Cut(r.Machine("probe", func(m api.Machine) bool { return m.Problem != "" }).Problem, "the daemon ")
	version, _, _ = strings.Cut(version, ": ")
	stop()
	for i := range nodes {
		f.join(fmt.Sprint("node", i), version, slots)
	}
	rig.Until(b, "all the nodes", func() bool {
		all := rig.Decode[[]api.Machine](r.Troupe("machine", "list", "--json"))
		return len(slices.DeleteFunc(all, func(m api.Machine) bool { return m.State != api.MachinePresent })) >= nodes
	})
	pid := r.Status().PID
	daemon, err := process.NewProcess(int32(pid))
	rig.Must(b, err)
	// phase is how long something takes, and the processor time of the daemon and of its git meanwhile.
	phase := func(do func()) (taken, own, git time.Duration) {
		own, git = processorTimes(b, pid)
		taken = timeOf(do)
		ownNow, gitNow := processorTimes(b, pid)
		return taken, ownNow - own, gitNow - git
	}
	report := func(what string, do func()) {
		taken, own, git := phase(do)
		t.add(what, fmt.Sprintf("%s; for each run %s of the daemon's processor time and %s of git's", seconds(taken),
			times([]time.Duration{own / time.Duration(runs)}), times([]time.Duration{git / time.Duration(runs)})), "", "", "", "")
	}

	report(fmt.Sprintf("From `troupe spawn --file` to %d live runs on %d simulated nodes", runs, nodes), func() {
		spawnAll(r, slices.Repeat([]string{"Add a file."}, runs))
		f.await("a run's second request", f.holding, runs)
	})
	const overALease = 36 * time.Second
	held, idle, _ := phase(func() { time.Sleep(overALease * time.Duration(runs) / 1000) })
	files, err := daemon.NumFDs()
	rig.Must(b, err)
	t.add("The daemon's RSS while it holds them", fmt.Sprintf("%s, with %d open files", mebibytes(rss(b, []int{pid})), files), "", "", "", "")
	t.add("Its share of one core meanwhile", figure(100*idle.Seconds()/held.Seconds())+"%", "", "", "", "")
	t.add("`troupe list` meanwhile", interleave(1, 5, func() time.Duration {
		return timeOf(func() { r.Troupe("list").Exits(0).Prints("node0") })
	})[0].String(), "", "", "", "")

	report("From their all finishing at once to the last merge", func() {
		waited := make(chan error, 1)
		go func() { waited <- succeed(r, nil, "wait", "--all") }()
		close(f.finish)
		f.await("a session's close", f.closed, runs)
		rig.Must(b, <-waited)
	})
	report("Landing them", func() { landAll(r, "task", runs) })
	t.add("The daemon's peak RSS", mebibytes(memory(b, []int{pid}, "status", "VmHWM")).String(), "", "", "", "")
	lost := int(f.opened.Load()) - runs
	for _, l := range rig.Decode[[]run.Run](r.Troupe("list", "--all", "--json").Exits(0)) {
		rig.Equal(b, "a run's state", l.State, run.Completed)
	}
	countRow(t, "Leases lost", max(lost, int(f.lost.Load())), 0)
}

// processorTimes are a process's own, and that of the children which it has waited for.
func processorTimes(b *testing.B, pid int) (own, children time.Duration) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	rig.Must(b, err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var ticks [4]int64
	_, err = fmt.Sscan(strings.Join(fields[11:15], " "), &ticks[0], &ticks[1], &ticks[2], &ticks[3])
	rig.Must(b, err)
	return time.Duration(ticks[0]+ticks[1]) * tick, time.Duration(ticks[2]+ticks[3]) * tick
}
