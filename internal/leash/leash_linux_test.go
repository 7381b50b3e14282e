package leash

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// escapee clears its environment, leaves its session and loses its parent.
const escapee = `(env -i setsid sh -c "$idle" &); `

func TestEndStopsItsOwnProcessesAndNoOthers(t *testing.T) {
	t.Parallel()
	m := newManager(t)
	l := m.New("run", unconfined)
	bystander := start(t, m.New("run", unconfined).Prefix(), escapee).process()
	processes := map[string]process{}
	for _, script := range []string{
		`sh -c "$idle"`, `sh -c "$idle" &`, `setsid sh -c "$stubborn" &`, escapee,
		`sh -c 'echo $$; kill -STOP $$' & wait`,
		`(env -i setsid sh -c "$idle" &) | { read pid; echo $pid; kill -KILL 0; }`,
	} {
		processes[script] = start(t, l.Prefix(), script).process()
	}
	end(t, l)
	for script, p := range processes {
		equal(t, script, alive(p), false)
	}
	equal(t, "the other run's process alive", alive(bystander), true)
	end(t, l)
}

func TestEndLetsACommandCleanUp(t *testing.T) {
	l := newManager(t).New("run", unconfined)
	j := start(t, l.Prefix(), `trap 'echo bye; exit 3' TERM; sh -c "$idle" & wait; wait`)
	j.process()
	end(t, l)
	equal(t, "said bye", strings.Contains(j.rest(), "bye"), true)
}

func TestEndCatchesAProcessThatKeepsChangingPid(t *testing.T) {
	t.Parallel()
	l := newManager(t).New("run", unconfined)
	j := start(t, l.Prefix(), `trap '' TERM; hop() { (($1 > 0)) && hop $(($1 - 1)) & }; hop 3000; echo started`)
	j.line()
	end(t, l)
	equal(t, "output", j.rest(), "")
}

func TestLaterCommandsAreRefused(t *testing.T) {
	m := newManager(t)
	refused := func(l *Leash, reason string) {
		j := start(t, l.Prefix(), "echo executed")
		out := j.rest()
		equal(t, out, strings.Contains(out, reason) && !strings.Contains(out, "executed"), true)
		equal(t, "ending", j.ending(), "exit status 125")
	}
	ended, open := m.New("ended", unconfined), m.New("open", unconfined)
	end(t, ended)
	refused(ended, "its run has ended")
	p := start(t, open.Prefix(), escapee).process()
	check(m.Close())
	equal(t, "alive after Close", alive(p), false)
	refused(open, "can't reach the daemon")
	end(t, m.New("late", unconfined))
}

func TestCommandsThatRaceEndAreRefusedOrEnded(t *testing.T) {
	l := newManager(t).New("run", unconfined)
	var jobs []*job
	for range 12 {
		jobs = append(jobs, start(t, l.Prefix(), escapee+"read"))
	}
	jobs[0].line()
	var ending sync.WaitGroup
	for range 3 {
		ending.Go(func() { equal(t, "End", l.End(t.Context()), nil) })
	}
	ending.Wait()
	for _, j := range jobs {
		j.rest()
		equal(t, "succeeded", j.Wait() == nil, false)
	}
}

func TestEndReportsSurvivorsWhenCancelled(t *testing.T) {
	t.Parallel()
	l := newManager(t).New("run", unconfined)
	p := start(t, l.Prefix(), `sh -c "$stubborn"`).process()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, "cancelled", errors.Is(l.End(ctx), context.Canceled), true)
	end(t, l)
	equal(t, "alive", alive(p), false)
}

func TestCommandThatStopsItsSupervisor(t *testing.T) {
	t.Parallel()
	l := newManager(t).New("run", unconfined)
	equal(t, "ending", start(t, l.Prefix(), "kill -STOP $PPID; exit 4").ending(), "exit status 4")
	j := start(t, l.Prefix(), `(trap '' TERM; echo $BASHPID; read <&3; while kill -STOP $PPID; do :; done) 3<&0 &`)
	p := j.process()
	j.ending() // Closes stdin, which starts the loop.
	end(t, l)
	equal(t, "alive", alive(p), false)
}

func TestReaperCleansUpAfterAKilledSupervisor(t *testing.T) {
	l := newManager(t).New("run", unconfined)
	j := start(t, l.Prefix(), escapee+"read; kill -KILL $PPID; read")
	p := j.process()
	must(io.WriteString(j.in, "\n"))
	equal(t, "ending", j.ending(), "exit status 125")
	equal(t, "alive", alive(p), false)
	equal(t, "the next command", start(t, l.Prefix(), "exit 4").ending(), "exit status 4")
	end(t, l)
}

func TestSupervisorKilledWithItsReaperIsSweptAndReported(t *testing.T) {
	m := newManager(t)
	l := m.New("run", unconfined)
	bystander := start(t, m.New("other", unconfined).Prefix(), `sh -c "$idle" &`).process()
	j := start(t, l.Prefix(), `echo $PPID; setsid sh -c 'env -i sh -c "$0" & wait' "$idle" &`)
	supervisor := j.process()
	j.process()
	j.ending()
	must(inspect(supervisor.parent)).signal(syscall.SIGKILL)
	supervisor.signal(syscall.SIGKILL)
	for range 2 {
		equal(t, "errSupervisorLost", errors.Is(l.End(t.Context()), errSupervisorLost), true)
	}
	equal(t, "output", j.rest(), "")
	equal(t, "the other run's process alive", alive(bystander), true)
}

func TestDaemonThatIsDeletedAndThenKilled(t *testing.T) {
	t.Parallel()
	socket := socketPath(t)
	program := filepath.Join(filepath.Dir(socket), "troupe")
	check(exec.Command("cp", self(), program).Run())
	daemon := launch(t, exec.Command(program, "daemon", socket))
	prefix := strings.Split(daemon.line(), "\t")
	check(os.Remove(program))

	j := start(t, prefix, `(env -i setsid sh -c "$stubborn" &)`)
	j.process()
	equal(t, "ending", j.ending(), "exit status 0")
	check(daemon.Process.Kill())
	equal(t, "output", j.rest(), "")

	next := must(Listen(socket, self()))
	prefix[0] = self()
	equal(t, "a stale prefix", start(t, prefix, ":").ending(), "exit status 125")
	check(next.Close())
}

func TestHoldsTellsWorkersFromOtherClients(t *testing.T) {
	m := newManager(t)
	socket := socketPath(t)
	listener := must(net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socket}))
	defer func() { _ = listener.Close() }()
	for _, c := range []struct {
		name   string
		prefix []string
		want   bool
	}{
		{"worker", m.New("run", unconfined).Prefix(), true},
		{"another daemon's worker", newManager(t).New("run", unconfined).Prefix(), false},
		{"user", []string{"env"}, false},
	} {
		j := launch(t, command(c.prefix, "bash", "-c", `env -i setsid "$@" & echo $!`, "bash", self(), "client", socket))
		client := j.process()
		j.ending()
		conn := must(listener.AcceptUnix())
		equal(t, c.name, must(PeerPID(conn)), client.pid)
		equal(t, c.name, m.Holds(client.pid), c.want)
		equal(t, "a process that is gone", m.Holds(j.Process.Pid), true)
		check(conn.Close())
	}
	equal(t, "the daemon", m.Holds(os.Getpid()), false)
}

// Where nothing adopts orphans, the session and the marker have to find them.
func TestFamilyFindsOrphansBySessionOrMarker(t *testing.T) {
	marker := "TEST_MARKER=" + socketPath(t)
	j := start(t, []string{"env"}, `echo $$; (env -i sh -c "$idle" &); read`)
	root, inSession := j.process(), j.process()
	marked := start(t, []string{"env", marker}, "echo $$; read").process()
	stranger := start(t, []string{"env", marker + "2"}, "echo $$; read").process()
	found := map[int]bool{}
	for _, p := range must(family{root: root, marker: marker}.members()) {
		found[p.pid] = true
	}
	equal(t, "in the session", found[inSession.pid], true)
	equal(t, "marked", found[marked.pid], true)
	equal(t, "root or stranger", found[root.pid] || found[stranger.pid], false)
}

func TestReusedPidIsLeftAlone(t *testing.T) {
	j := start(t, []string{"env"}, `echo $$; sh -c "$idle" & read; exit 0`)
	earlier := j.process()
	j.process()
	earlier.start--
	equal(t, "members", len(must(family{root: earlier}.members())), 0)
	earlier.signal(syscall.SIGKILL)
	check(j.in.Close())
	equal(t, "ending", j.ending(), "exit status 0")
}

func TestListenNamesATooLongSocketPath(t *testing.T) {
	_, err := Listen(socketPath(t)+strings.Repeat("x", 108), self())
	equal(t, "explains", err != nil && strings.Contains(err.Error(), "shorter directory"), true)
}
