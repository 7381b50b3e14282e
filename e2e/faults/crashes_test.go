package faults

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// signal signals a process that the test's own daemon has just named as itself or as its host.
func signal(t testing.TB, pid int, sig os.Signal) {
	t.Helper()
	if pid <= 1 {
		t.Fatalf("refusing to signal pid %d", pid)
	}
	process, err := os.FindProcess(pid)
	rig.Must(t, err)
	rig.Must(t, process.Signal(sig))
}

// untilItHas answers requests until one has the text.
func untilItHas(w *rig.Actor, text string) rig.Turn {
	turn := w.Next()
	for ; !turn.Has(text); turn = w.Next() {
		turn.Reply(scripted.Say("too early"))
	}
	return turn
}

// stillOpen is the turn, or else the request that has replaced it. DSH gives one up after five minutes, and a test may wait longer for its place.
func stillOpen(w *rig.Actor, turn rig.Turn) rig.Turn {
	for {
		select {
		case <-turn.Abandoned:
			turn = w.Next()
		default:
			return turn
		}
	}
}

func TestARunSurvivesItsHostAndItsDaemon(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor()
	waiting := r.Background("run", "--label", "w", "--json", w.Brief)
	turn := w.Next()
	for i, victim := range []func() int{
		func() int { return r.Status().Hosts[0].PID },
		func() int { return r.Status().PID },
	} {
		orphan, steer := r.Tether(), fmt.Sprint("steer ", i)
		turn.Reply(scripted.Bash("env -i setsid bash -c '" + orphan.Command + "' & wait"))
		orphan.Started()
		r.Troupe("send", "w", steer).Exits(0).Prints("pending")
		signal(t, victim(), os.Kill)
		turn = untilItHas(w, steer)
		orphan.Ended()
		rig.Equal(t, "briefs, steers and interruptions",
			[3]int{turn.Count(w.Brief), turn.Count(steer), turn.Count("You were interrupted")}, [3]int{1, 1, i + 1})
	}
	turn.Reply(scripted.Say("survived"))
	envelope := rig.Decode[run.Envelope](waiting.Wait().Exits(0).Warns("started "))
	runs := rig.Decode[[]run.Run](r.Troupe("list", "--all", "--json"))
	rig.Equal(t, "the runs", fmt.Sprint(len(runs), runs[0].ID, envelope.Result), fmt.Sprint(1, envelope.RunID, "survived"))
}

func TestARunThatKeepsKillingItsHostEndsAlone(t *testing.T) {
	r := rig.Own(t)
	// The plugin stands for a fault in DSH that one conversation sets off.
	plugin := r.Write(r.State("poison.mjs"), `export const apply = (ctx) => { ctx.on('session/event', (_, e) => {
		if (e.type === 'tool/call' && e.data.arguments.includes('poison')) process.abort() }) }`)
	r.Write(r.State("dsh/cordis.patch.yml"), "- insert: [{id: poison, name: "+plugin+"}]\n")
	over := make(chan struct{})
	innocent := r.Spawn(r.Scripted(func(ctx context.Context, _ scripted.Request) scripted.Reply {
		select {
		case <-over:
		case <-ctx.Done():
		}
		return scripted.Say("unharmed")
	}).Brief)
	poisoned := r.Scripted(func(context.Context, scripted.Request) scripted.Reply { return scripted.Bash("echo poison") })
	r.Troupe("run", poisoned.Brief).Exits(1).Prints("error [nonzero_exit]", "died 3 times")
	close(over)
	r.Troupe("wait", innocent).Exits(0).Prints("unharmed")
}

func TestAHungHostIsReplacedEvenByTheNextDaemon(t *testing.T) {
	r := early(t)
	w := r.Actor()
	id := r.Spawn(w.Brief)
	turn := w.Next()
	signal(t, r.Status().Hosts[0].PID, syscall.SIGSTOP)
	t.Parallel()
	rig.Receive(t, "the hung host's end", turn.Abandoned)

	turn = stillOpen(w, w.Next())
	status := r.Status()
	signal(t, status.Hosts[0].PID, syscall.SIGSTOP)
	signal(t, status.PID, os.Kill)
	waiting := r.Background("wait", id)
	rig.Receive(t, "the orphaned host's end", turn.Abandoned)
	w.Next().Reply(scripted.Say("third time"))
	waiting.Wait().Exits(0).Prints("third time")
	r.Troupe("logs", id).Prints("stopped answering")
}

func TestASleepExpiresNoTimeout(t *testing.T) {
	r := early(t)
	w := r.Actor()
	id := r.Spawn("--timeout", "45s", w.Brief)
	turn := w.Next()
	daemon := r.Status().PID
	signal(t, daemon, syscall.SIGSTOP)
	morning := time.After(46 * time.Second) // the sleep itself is what is tested
	t.Parallel()
	<-morning
	signal(t, daemon, syscall.SIGCONT)
	r.Troupe("wait", id, "--timeout", "0").Exits(4)
	stillOpen(w, turn).Reply(scripted.Say("awake"))
	r.Troupe("wait", id).Exits(0)
}
