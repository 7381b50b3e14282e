package nodeprocess

import (
	"context"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"troupe/internal/cluster"
	"troupe/internal/machines"
	"troupe/internal/remote"
)

// leastSilence keeps a short lease from ending the whole process on a busy machine. Commands stop by their own links' leases.
const leastSilence = 5 * time.Second

var errDisconnected = errors.New("the connection to the daemon has ended")

// serveOverSSH is a node for as long as its standard input lasts. The daemon starts the next.
func serveOverSSH(ctx context.Context, stop context.CancelCauseFunc, start machines.Start, input io.Reader) error {
	log.SetFlags(0) // the daemon's log has the time
	slog.SetLogLoggerLevel(slog.LevelWarn)
	output, err := takeOver(1)
	if err != nil {
		return err
	}
	// NATS wants deadlines, which ssh's pipes lack.
	natsEnd, ours := net.Pipe()
	hangUp := func(cause error) {
		stop(cause)
		_ = ours.Close()
	}
	go func() {
		_ = machines.ReadFrames(ours, input, max(start.Lease, leastSilence), func(cause error) {
			if stop(cause); cause != nil {
				hangUp(cause)
			}
		})
		hangUp(errDisconnected)
	}()
	sent := make(chan struct{})
	go func() {
		_, _ = io.Copy(output, ours)
		close(sent)
	}()

	adoptLoginShell(ctx)
	options, err := prepare(ctx, start)
	if err != nil {
		return err
	}
	if _, err := output.WriteString(machines.ReadyLine); err != nil {
		return err
	}
	var dialled atomic.Bool
	login := cluster.Login{Dial: func() (net.Conn, error) {
		if dialled.Swap(true) {
			hangUp(errDisconnected)
			return nil, errDisconnected
		}
		return natsEnd, nil
	}}
	login.User, login.Password, _ = strings.Cut(start.Credentials, ":")
	conn, err := cluster.Connect(ctx, login)
	if err != nil {
		return err
	}
	err = remote.Serve(ctx, conn, options)
	conn.Close()
	select {
	case <-sent:
	case <-time.After(time.Second):
	}
	return err
}

// takeOver moves a standard stream to where no child inherits it and no stray print reaches it.
func takeOver(fd int) (*os.File, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	moved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(moved), "ssh"), unix.Dup2(int(null.Fd()), fd)
}
