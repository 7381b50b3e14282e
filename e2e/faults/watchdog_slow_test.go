//go:build slow

package faults

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// awaitExit polls, since the process is no child of the test.
func awaitExit(t *testing.T, pid int) {
	t.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(20 * time.Millisecond) {
		if args, _ := (&process.Process{Pid: int32(pid)}).Cmdline(); !strings.HasPrefix(args, rig.Binary) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s is still running", args)
		}
	}
}

func TestTheWatchdogLeavesAloneADaemonThatIsMeantToBeDown(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor()
	r.Spawn(w.Brief)
	for name, stop := range map[string]func(daemon int){
		"a stop":  func(int) { r.Troupe("daemon", "stop").Exits(0) },
		"SIGTERM": func(daemon int) { signal(t, daemon, syscall.SIGTERM) },
		"a stop after a crash": func(daemon int) {
			signal(t, daemon, os.Kill)
			r.Troupe("daemon", "stop").Exits(0)
		},
	} {
		w.Next()
		status := r.Status()
		stop(status.PID)
		awaitExit(t, status.PID)
		awaitExit(t, status.Watchdog)
		rig.Equal(t, "the daemon after "+name, r.Status().PID, 0)
		r.Troupe("list").Exits(0)
	}

	// A watchdog that is killed is replaced, and one whose daemon a client has started still brings its own runs back.
	w.Next()
	first := r.Status().Watchdog
	signal(t, first, os.Kill)
	for status := r.Status(); status.Watchdog == first || status.Watchdog == 0; {
		status = r.Status()
	}
	signal(t, r.Status().PID, os.Kill)
	r.Project().Troupe("list").Exits(0)
	turn := w.Next()

	r.Configure("idleExit: 1ms\n")
	status := r.Status()
	turn.Reply(scripted.Say("Done."))
	awaitExit(t, status.PID)
	awaitExit(t, status.Watchdog)
	rig.Equal(t, "the daemon when idle", r.Status().PID, 0)
}

func TestAHungNotifyHoldsUpNothingAndACrashLosesNoEvent(t *testing.T) {
	r := rig.Own(t)
	events, hung := listen(r, ""), r.Tether()
	working := r.Read(r.State("config.yaml"))
	r.Configure("notify: bash -c '" + hung.Command + "'\n")
	live := r.Actor()
	r.Spawn("--label", "live", live.Brief)
	live.Next()
	r.Troupe("run", r.Actor(rig.Ask("Unheard?")).Brief).Exits(3)
	hung.Started()
	r.Troupe("run", r.Actor(scripted.Say("Done.")).Brief).Exits(0)
	hung.Ended()
	r.Troupe("status").Exits(0)

	r.Configure(working + "unreadable")
	r.Troupe("kill", "--all").Exits(0)
	r.Configure(working)
	asker, other := r.Actor(), r.Actor()
	id := r.Spawn(asker.Brief)
	r.Spawn(other.Brief)
	turn := asker.Next()
	other.Next()
	r.Configure(working + "unreadable") // so that nothing is told before the crash
	turn.Reply(rig.Ask("Late?"))
	r.Troupe("wait", id).Exits(3)
	daemon := r.Status().PID
	signal(t, daemon, syscall.SIGSTOP)
	r.Configure(working)
	signal(t, daemon, os.Kill)
	other.Next().Reply(scripted.Say("Done."))
	events.Await("nothing is running, 1 waiting for you")
	rig.Equal(t, "the questions told", strings.Count(events.String(), "question key="), 1)
	rig.Contains(t, events.String(), "Late?")
}
