package leash

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestCommandEndsAsItWouldWithoutALeash(t *testing.T) {
	l := newManager(t).New("run", unconfined)
	for _, script := range []string{
		"echo out; echo err >&2", "exit 1", "exit 143", "exit 255",
		"kill -TERM $$", "kill -KILL $$", "kill -INT $$", "kill -PIPE $$", "kill -USR1 $$", "ulimit -c 0; kill -SEGV $$",
		"kill 0", "kill -- -$$", "trap 'exit 7' TERM; kill 0",
		"ulimit -Sn; umask; pwd; trap -p; ls /dev/fd", "env | grep -v ^TROUPE_LEASH_ | grep -v ^_= | sort | cksum",
	} {
		plain, leashed := start(t, []string{"env"}, script), start(t, l.Prefix(), script)
		equal(t, script, leashed.rest(), plain.rest())
		equal(t, script, leashed.ending(), plain.ending())
	}
}

func TestStdinAndArgumentsPassThrough(t *testing.T) {
	l := newManager(t).New("run", unconfined)
	j := launch(t, command(l.Prefix(), "sh", "-c", `printf '[%s]' "$@"; cat`, "sh", "", "--keep", "a\xff\n$b"))
	must(io.WriteString(j.in, "input"))
	check(j.in.Close())
	equal(t, "output", j.rest(), "[][--keep][a\xff\n$b]input")
}

func TestCommandThatCannotStart(t *testing.T) {
	l := newManager(t).New("run", unconfined)
	for program, want := range map[string]string{"no-such-program": "exit status 127", os.DevNull: "exit status 126"} {
		j := launch(t, command(l.Prefix(), program))
		equal(t, "names "+program, strings.Contains(j.rest(), program), true)
		equal(t, program, j.ending(), want)
	}
	equal(t, "no command", launch(t, command(l.Prefix())).ending(), "exit status 125")
	end(t, l)
}

func TestServerOutlivesItsCommandWithoutHoldingItsPipes(t *testing.T) {
	l := newManager(t).New("run", unconfined)
	j := start(t, l.Prefix(), `sleep 100 >/dev/null 2>&1 & echo $!`)
	server := j.process()
	equal(t, "output", j.rest(), "")
	equal(t, "ending", j.ending(), "exit status 0")
	equal(t, "next command", start(t, l.Prefix(), "kill 0").ending(), "signal: terminated")
	equal(t, "server alive", alive(server), true)
	end(t, l)
	equal(t, "server alive after End", alive(server), false)
}

func TestSignalToTheClientsGroupStopsTheCommandsGroup(t *testing.T) {
	for sig, want := range map[syscall.Signal]string{syscall.SIGTERM: "exit status 9", syscall.SIGKILL: "signal: killed"} {
		j := start(t, newManager(t).New("run", unconfined).Prefix(), `trap 'exit 9' TERM; sh -c "$stubborn" & wait`)
		j.process()
		signalGroup(j.Process.Pid, sig)
		equal(t, "ending", j.ending(), want)
		equal(t, "output", j.rest(), "")
	}
}

func TestCommandTextIsNotInTheClientOrSupervisor(t *testing.T) {
	j := start(t, newManager(t).New("run", unconfined).Prefix(), `echo $PPID; read needle`)
	supervisor := must(inspect(must(strconv.Atoi(j.line()))))
	for _, pid := range []int{j.Process.Pid, supervisor.pid} {
		line := strings.Join(arguments(pid), " ")
		equal(t, line, strings.Contains(line, Command) && !strings.Contains(line, "needle"), true)
	}
}

func BenchmarkCommand(b *testing.B) {
	l := newManager(b).New("run", unconfined)
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			check(exec.Command("bash", "-c", ":").Run())
		}
	})
	b.Run("leashed", func(b *testing.B) {
		for b.Loop() {
			check(command(l.Prefix(), "bash", "-c", ":").Run())
		}
	})
}

func BenchmarkEndIdle(b *testing.B) {
	m := newManager(b)
	for b.Loop() {
		check(m.New("run", unconfined).End(context.Background()))
	}
}
