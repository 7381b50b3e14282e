package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"troupe/internal/engine"
	"troupe/internal/leash"
	"troupe/internal/socket"
)

const (
	// watchdogPatience is how long the daemon waits for its watchdog to take a line or to exit.
	watchdogPatience = 2 * time.Second
	// watchdogRest is the least time between two looks that no request asked for.
	watchdogRest = 250 * time.Millisecond
)

// watchdog is the daemon's side of client.Watchdog. The process starts with the shell's first run, and ends with the daemon.
type watchdog struct {
	program string
	engine  *engine.Engine

	mu      sync.Mutex
	process *watchdogProcess
	// told is the line that the process has.
	told []byte
	// changed closes when that may be out of date. It is nil if there has been no look for this process.
	changed <-chan struct{}
	closed  bool
}

type watchdogProcess struct {
	*os.Process
	conn   net.Conn
	exited chan struct{}
}

// follow keeps the watchdog up to date, and replaces one that has died.
func (w *watchdog) follow(ctx context.Context) {
	for {
		changed := w.engine.Changed.Next()
		w.update()
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
		time.Sleep(watchdogRest)
	}
}

// update returns once the watchdog can bring back the runs that are live now.
func (w *watchdog) update() {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-w.changed:
	default:
		if w.changed != nil {
			return
		}
	}
	w.changed = w.engine.Changed.Next()
	callers := w.engine.Shells()
	if w.closed || w.process == nil && len(callers) == 0 {
		return
	}
	line, err := json.Marshal(callers)
	if err != nil || bytes.Equal(line, w.told) {
		return
	}
	if w.process == nil {
		err = w.start()
	}
	if err == nil {
		err = w.tell(line)
	}
	if err != nil {
		slog.Error("tell the watchdog", "error", err)
	}
}

func (w *watchdog) start() error {
	// Unlike a pipe, a socket cannot be opened again through /proc.
	conn, theirs, err := leash.SocketPair()
	if err != nil {
		return err
	}
	cmd := exec.Command(w.program, socket.WatchdogCommand)
	cmd.Stdin, cmd.Stderr, cmd.SysProcAttr = theirs, os.Stderr, &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	_ = theirs.Close()
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	p := &watchdogProcess{cmd.Process, conn, make(chan struct{})}
	w.process = p
	go func() {
		_ = cmd.Wait() // however it ended, the next look starts another
		_ = conn.Close()
		close(p.exited)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.process, w.told, w.changed = nil, nil, nil
		time.AfterFunc(watchdogPatience, w.update)
	}()
	return nil
}

// tell ends a watchdog that does not listen, since it would act on an old line.
func (w *watchdog) tell(line []byte) error {
	_ = w.process.conn.SetWriteDeadline(time.Now().Add(watchdogPatience)) // the write reports a closed socket
	if _, err := w.process.conn.Write(append(line, '\n')); err != nil {
		return errors.Join(err, w.process.Kill())
	}
	w.told = line
	return nil
}

func (w *watchdog) pid() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.process == nil {
		return 0
	}
	return w.process.Pid
}

// close comes first in a stop that is meant, so that the daemon stays down however the rest of it goes.
func (w *watchdog) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed = true; w.process != nil {
		_ = w.process.Kill() // it holds nothing but memory, and may have exited
		select {
		case <-w.process.exited:
		case <-time.After(watchdogPatience):
		}
	}
}
