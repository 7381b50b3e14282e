package leash

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// The keeper inherits two sockets from the front.
const (
	// frontFD carries signal numbers to the keeper, and an outcome back.
	frontFD = 3
	// wardenFD is shared, so that the front can vouch for a keeper that was killed.
	wardenFD = 4
)

// An outcome is how the command ended.
type outcome struct {
	code, signal byte
	leaving      bool // Nothing is left, and the keeper is about to exit.
}

func (o outcome) encode() []byte {
	data := []byte{o.code, o.signal, 0}
	if o.leaving {
		data[2] = 1
	}
	return data
}

func readOutcome(r io.Reader) (outcome, error) {
	var data [3]byte
	_, err := io.ReadFull(r, data[:])
	return outcome{code: data[0], signal: data[1], leaving: data[2] == 1}, err
}

// front stands in for the command: it passes signals down and the outcome up.
func front(call invocation) int {
	signals := make(chan os.Signal, len(relayed))
	pid, link, warden, err := startKeeper(call)
	if err != nil {
		return complain(exitRefused, fmt.Errorf("start the command's keeper: %w", err))
	}
	signal.Notify(signals, relayed...)
	go func() {
		for sig := range signals {
			if number, ok := sig.(syscall.Signal); ok {
				_, _ = link.Write([]byte{byte(number)}) // A dead keeper shows in the read below.
			}
		}
	}()
	reaped := make(chan struct{})
	go func() {
		awaitKeeper(pid)
		close(reaped)
	}()

	result, err := readOutcome(link)
	if err != nil {
		<-reaped
		if adoptsOrphans && killAdopted() == nil {
			_, _ = syscall.Write(warden, []byte{allGone}) // Unheard, the warden assumes the worst.
		}
		return complain(exitRefused, errors.New("the command was stopped because its parent process was killed"))
	}
	if result.leaving {
		<-reaped // A container's first process may never reap an orphan.
	}
	if result.signal != 0 {
		return dieOf(int(result.signal))
	}
	return int(result.code)
}

func startKeeper(call invocation) (pid int, link *os.File, warden int, err error) {
	self, err := ownExecutable()
	if err != nil {
		return 0, nil, 0, err
	}
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, nil, 0, err
	}
	defer func() { _ = syscall.Close(pair[1]) }()
	// The keeper connects it, so that the warden sees the keeper as its peer.
	if warden, err = syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0); err != nil {
		return 0, nil, 0, err
	}
	for _, fd := range []int{pair[0], pair[1], warden} {
		syscall.CloseOnExec(fd)
	}
	args := append([]string{"leash", Command, call.socket, call.token, roleKeeper}, call.command...)
	pid, err = syscall.ForkExec(self, args, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2, frontFD: uintptr(pair[1]), wardenFD: uintptr(warden)},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	return pid, os.NewFile(uintptr(pair[0]), "keeper"), warden, err
}

// awaitKeeper reaps the keeper, and wakes it whenever it is stopped.
func awaitKeeper(pid int) {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil || status.Exited() || status.Signaled() {
			return
		}
		_ = syscall.Kill(pid, syscall.SIGCONT) // An unreaped child, so the pid is still its own.
	}
}

// killAdopted kills the processes that a dead keeper left to the front.
func killAdopted() error {
	self, err := inspect(os.Getpid())
	if err != nil {
		return err
	}
	for !reap(func(int, syscall.WaitStatus) {}) {
		family{root: self}.kill()
		time.Sleep(retry)
	}
	return nil
}

// dieOf ends this process by a signal. It becomes a shell to do so, because the
// Go runtime would ignore some signals and answer others with a stack trace.
func dieOf(sig int) int {
	code := 128 + sig
	script := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", sig, code)
	_ = syscall.Exec("/bin/sh", []string{"sh", "-c", script}, nil)
	return code
}
