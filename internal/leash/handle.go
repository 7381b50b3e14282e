package leash

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	// processName keeps the reaper and the supervisor from a worker that ends processes by troupe's path.
	processName = "leash"
	startLimit  = time.Minute
)

// A handle is the daemon's end of one supervisor.
type handle struct {
	control *net.UnixConn
	reaper  *os.Process
	family  family
	// done closes when the supervisor's processes are gone, or failure says that some may not be.
	done    chan struct{}
	failure error
}

func (m *Manager) startSupervisor(confinement Confinement) (*handle, error) {
	marker := m.variable + "=" + rand.Text()
	input, err := json.Marshal(setup{confinement, marker})
	if err != nil {
		return nil, err
	}
	lock, err := shareLock(m.socket)
	if err != nil {
		return nil, err
	}
	defer closeAll(lock)
	control, theirs, err := SocketPair()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: m.self, Args: []string{processName, Command, m.socket, roleReaper}, Dir: "/",
		Stdin: bytes.NewReader(input), Stderr: os.Stderr, ExtraFiles: []*os.File{theirs, lock},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = cmd.Start()
	closeAll(theirs)
	if err != nil {
		return nil, errors.Join(err, control.Close())
	}
	go func() { _ = cmd.Wait() }() // What counts is said on the connection.

	h := &handle{control: control, reaper: cmd.Process, family: family{marker: marker}, done: make(chan struct{})}
	if h.family.root, err = h.identify(); err != nil {
		return nil, errors.Join(err, control.Close())
	}
	go func() {
		h.failure = h.watch()
		_ = control.Close()
		close(h.done)
	}()
	return h, nil
}

// identify waits for the supervisor's pid, and believes it only of the reaper's child.
func (h *handle) identify() (process, error) {
	var pid int32
	_ = h.control.SetReadDeadline(time.Now().Add(startLimit)) // It fails only once closed, and then so does the read.
	if err := binary.Read(h.control, binary.NativeEndian, &pid); err != nil {
		return process{}, fmt.Errorf("it did not answer (%w); see the daemon's log", err)
	}
	_ = h.control.SetReadDeadline(time.Time{})
	supervisor, err := inspect(int(pid))
	if err != nil || supervisor.parent != h.reaper.Pid {
		return process{}, errors.New("it was killed as it started")
	}
	return supervisor, nil
}

func (h *handle) submit(files []*os.File) error { return sendFiles(h.control, "+", files) }

// watch returns when the supervisor's processes are gone. If nobody vouches for
// that, it kills those that it can recognise.
func (h *handle) watch() error {
	var last [1]byte
	if n, _ := h.control.Read(last[:]); n == 1 && last[0] == allGone {
		return nil
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(retry) {
		members, err := h.family.members()
		if err != nil || len(members) == 0 {
			return errors.Join(errSupervisorLost, err)
		}
		signalAll(members, syscall.SIGKILL)
	}
	return errSupervisorLost
}

// stopAll tells the supervisors to end their processes and waits for them.
func stopAll(ctx context.Context, supervisors []*handle) error {
	if len(supervisors) == 0 {
		return nil
	}
	for _, h := range supervisors {
		_ = h.control.CloseWrite() // Fails only if the supervisor has already left.
		h.wake()
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	overdue := time.NewTicker(grace + grace/2)
	defer overdue.Stop()
	for _, h := range supervisors {
		for waiting := true; waiting; {
			select {
			case <-h.done:
				waiting = false
			case <-ctx.Done():
				return ctx.Err()
			case <-overdue.C:
				for _, late := range supervisors {
					late.takeOver()
				}
			}
		}
	}
	return nil
}

func (h *handle) wake() {
	_ = h.reaper.Signal(syscall.SIGCONT) // Our child: Go sends nothing once it has been waited for.
	h.family.root.signal(syscall.SIGCONT)
}

// takeOver does the work of a supervisor that a command keeps stopping.
func (h *handle) takeOver() {
	select {
	case <-h.done:
	default:
		h.family.signal(syscall.SIGKILL)
		h.wake()
	}
}
