package bench

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// taskCount is a row's number of tasks, unless BENCH_TASKS asks for fewer.
func taskCount(b *testing.B, full int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv("BENCH_TASKS"), strconv.Itoa(full)))
	if err != nil || n < 2 {
		b.Fatal("BENCH_TASKS must be a whole number, 2 or more")
	}
	return min(n, full)
}

func timeOf(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

func differingShells(b *testing.B, t *table) {
	r, n := rig.Own(b), taskCount(b, 10)
	for i := range n {
		w := r.Actor(scripted.Bash("echo task=$TASK."), scripted.Say(result()))
		r.With("TASK", strconv.Itoa(i)).Troupe("run", w.Brief).Exits(0)
		rig.Contains(b, w.Last().LastResult(), fmt.Sprintf("task=%d.", i))
	}
	hosts := len(r.Status().Hosts)
	t.add(fmt.Sprintf("Hosts for %d spawns that differ in one ordinary variable", n),
		fmt.Sprintf("%d, %s with the daemon", hosts, mebibytes(rss(b, daemonAndHosts(r)))), "", "", "1", verdictOf(hosts == 1))
}

// longChain compares a chain with one a tenth as long, so a ratio of 10 is linear.
func longChain(b *testing.B, t *table) {
	long := taskCount(b, 1000)
	short := max(2, long/10)
	var shells []*rig.Rig
	var spawns, ends []series
	for _, n := range []int{long, short} {
		m := newModel(rig.Own(b))
		m.troupeJob()
		tasks := fmt.Appendf(nil, "- {label: t0, task: %q}\n", m.brief)
		for i := 1; i < n; i++ {
			tasks = fmt.Appendf(tasks, "- {label: t%d, task: Go on., after: [t%d]}\n", i, i-1)
		}
		spawns = append(spawns, times([]time.Duration{timeOf(func() { m.r.Pipe(string(tasks), "spawn", "--file", "-").Exits(0) })}))
		m.next()
		shells = append(shells, m.r)
	}
	linear, beside := ratioAtMost(1.5*float64(long)/float64(short)), fmt.Sprint("a chain of ", short)
	t.compare(fmt.Sprint("`troupe spawn --file` with an `after` chain of ", long), spawns[0], beside, spawns[1], linear)
	for _, c := range []struct {
		command string
		goal    target
	}{{"list", atMost(50, "ms")}, {"status", linear}} {
		in := func(r *rig.Rig) func() time.Duration {
			return func() time.Duration { return processorTime(r, c.command) }
		}
		taken := interleave(2, 9, in(shells[0]), in(shells[1]))
		t.compare("Processor time of `troupe "+c.command+"` with that chain", taken[0], beside, taken[1], c.goal)
	}
	for i, n := range []int{long, short} {
		ends = append(ends, times([]time.Duration{timeOf(func() {
			shells[i].Troupe("kill", "t0").Exits(0)
			shells[i].Troupe("wait", fmt.Sprint("t", n-1)).Prints("dependency_failed")
		})}))
	}
	t.compare("From killing its first run to the end of its last", ends[0], beside, ends[1], linear)
}

// processorTime is a command's, and the daemon's meanwhile.
func processorTime(r *rig.Rig, command string) time.Duration {
	const schedulerClock = 2
	clock := int32(^r.Status().PID<<3 | schedulerClock) // as clock_getcpuclockid(3) makes it
	var before, after unix.Timespec
	rig.Must(r.T, unix.ClockGettime(clock, &before))
	p := r.Background(command)
	p.Wait().Prints("t1")
	rig.Must(r.T, unix.ClockGettime(clock, &after))
	return p.ProcessState.UserTime() + p.ProcessState.SystemTime() + time.Duration(after.Nano()-before.Nano())
}

// busyWorkers times a user's command while workers take all the processor that they can get.
func busyWorkers(b *testing.B, t *table) {
	const spin = "while :; do :; done"
	r, n := rig.Own(b), taskCount(b, 16)
	r.Configure(fmt.Sprintf("workers: %d\n", n))
	start := func(script string) *rig.Process {
		cmd := r.Command("bash", "-c", script)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // as a terminal's shell is
		return r.Start(cmd)
	}
	users := func() series {
		return interleave(1, 5, func() time.Duration {
			return timeOf(func() { start("for ((i = 0; i < 200000; i++)); do :; done").Wait().Exits(0) })
		})[0]
	}
	var ids []string
	for range n {
		tether := r.Tether()
		ids = append(ids, r.Spawn(r.Actor(scripted.Bash(spin+" & "+tether.Command)).Brief))
		tether.Started()
	}
	beside := users()
	for _, id := range ids {
		r.Troupe("kill", id).Exits(0)
	}
	alone := users()
	for range n {
		start(spin)
	}
	measure := fmt.Sprintf("A user's command beside %d busy workers", n)
	t.compare(measure, beside, "beside as many at normal priority", users(), ratioAtMost(0.5))
	t.compare("The same", beside, "alone", alone, target{})
}
