package leash

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case Command:
			os.Exit(Main(os.Args[2:]))
		case "daemon":
			playDaemon(os.Args[2])
		case "client":
			playClient(os.Args[2])
		}
	}
	// The race detector would hold each child's exit for a second.
	check(os.Setenv("GORACE", "atexit_sleep_ms=0"))
	raiseFileLimit() // as DSH does
	os.Exit(m.Run())
}

var unconfined = Confinement{Off: true}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func self() string {
	path, err := os.Executable()
	check(err)
	return path
}

// playDaemon prints a leash's prefix and lives until its stdin closes.
func playDaemon(socket string) {
	m, err := Listen(socket, self())
	check(err)
	fmt.Println(strings.Join(m.New("run", unconfined).Prefix(), "\t"))
	_, _ = io.Copy(io.Discard, os.Stdin)
	check(m.Close())
	os.Exit(0)
}

// playClient stays connected until the other side hangs up.
func playClient(socket string) {
	signal.Ignore(syscall.SIGHUP)
	conn, err := net.Dial("unix", socket)
	check(err)
	_, _ = io.Copy(io.Discard, conn)
	os.Exit(0)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// socketPath avoids t.TempDir, whose paths can be too long for a socket.
func socketPath(t testing.TB) string {
	dir := must(os.MkdirTemp("", "leash"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func newManager(t testing.TB) *Manager {
	m := must(Listen(socketPath(t), self()))
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return m
}

// command builds a command as DSH does, in a session of its own.
func command(prefix []string, args ...string) *exec.Cmd {
	cmd := exec.Command(prefix[0], append(prefix[1:len(prefix):len(prefix)], args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// A job is a started script.
type job struct {
	*exec.Cmd
	t   *testing.T
	in  io.WriteCloser
	out *bufio.Reader
}

// In scripts, `sh -c "$idle"` prints its pid and stays, and $stubborn also ignores SIGTERM.
const scriptHeader = `idle='echo $$; exec sleep 100'; stubborn="trap '' TERM; $idle"; `

func start(t *testing.T, prefix []string, script string) *job {
	return launch(t, command(prefix, "bash", "-c", scriptHeader+script))
}

func launch(t *testing.T, cmd *exec.Cmd) *job {
	r, w, err := os.Pipe()
	check(err)
	check(r.SetReadDeadline(time.Now().Add(time.Minute)))
	cmd.Stdout, cmd.Stderr = w, w
	j := &job{Cmd: cmd, t: t, in: must(cmd.StdinPipe()), out: bufio.NewReader(r)}
	check(cmd.Start())
	check(w.Close())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = r.Close()
	})
	return j
}

func (j *job) line() string { return strings.TrimSpace(must(j.out.ReadString('\n'))) }

// process reads a pid that the script printed, and kills it after the test.
func (j *job) process() process {
	p := must(inspect(must(strconv.Atoi(j.line()))))
	j.t.Cleanup(func() { p.signal(syscall.SIGKILL) })
	return p
}

// rest returns the remaining output once every process has closed the pipe.
func (j *job) rest() string { return string(must(io.ReadAll(j.out))) }

func (j *job) ending() string {
	_ = j.Wait()
	return j.ProcessState.String()
}

func alive(p process) bool {
	now, err := inspect(p.pid)
	return err == nil && now.start == p.start && !now.zombie
}

func end(t testing.TB, l *Leash) {
	t.Helper()
	if err := l.End(context.Background()); err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
