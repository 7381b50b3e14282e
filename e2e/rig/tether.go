package rig

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

// Tether ties a worker's process to the test by a loopback connection, so that its start and its end are events.
type Tether struct {
	// Command is a bash command, without quotes, that blocks until Release.
	Command string

	t        testing.TB
	listener *net.TCPListener
	conn     net.Conn
}

// Tether makes a tether for one process.
func (r *Rig) Tether() *Tether {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	Must(r.T, err)
	port := listener.Addr().(*net.TCPAddr).Port
	t := &Tether{t: r.T, listener: listener}
	t.Command = fmt.Sprintf("exec 9<>/dev/tcp/127.0.0.1/%d; while read -u 9 word && [ $word = ping ]; do echo pong >&9; done", port)
	r.T.Cleanup(func() {
		_ = listener.Close()
		if t.conn != nil {
			_ = t.conn.Close()
		}
	})
	return t
}

// Started waits for the process to run.
func (t *Tether) Started() *Tether {
	t.t.Helper()
	if t.conn == nil {
		Must(t.t, t.listener.SetDeadline(time.Now().Add(Patience)))
		var err error
		t.conn, err = t.listener.Accept()
		Must(t.t, err)
	}
	Must(t.t, t.conn.SetDeadline(time.Now().Add(Patience)))
	return t
}

// Alive reports whether the process, once started, still answers.
func (t *Tether) Alive() bool {
	t.t.Helper()
	_, _ = io.WriteString(t.Started().conn, "ping\n")
	answer, _ := bufio.NewReader(t.conn).ReadString('\n')
	return answer == "pong\n"
}

// Ended waits for the process to be gone.
func (t *Tether) Ended() {
	t.t.Helper()
	_, err := io.Copy(io.Discard, t.Started().conn)
	if os.IsTimeout(err) {
		t.t.Fatal("the tethered process is still running")
	}
}

// Release lets the command finish.
func (t *Tether) Release() {
	t.t.Helper()
	_, err := io.WriteString(t.Started().conn, "go\n")
	Must(t.t, err)
}

// Unlocked returns a channel that closes when nobody holds the lock file, as when its process has exited.
func Unlocked(t testing.TB, path string) <-chan struct{} {
	t.Helper()
	file, err := os.Open(path)
	Must(t, err)
	free := make(chan struct{})
	go func() {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH)
		_ = file.Close()
		close(free)
	}()
	return free
}
