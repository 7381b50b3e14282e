package leash

import (
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// runReaper starts the supervisor and outlives it. If a command kills the supervisor, the run's processes
// become the reaper's children, whatever they have done to hide, and it kills them.
func runReaper(socket string) int {
	signal.Notify(make(chan os.Signal, 1), relayed...)
	self, err := ownExecutable()
	if err = errors.Join(err, becomeSubreaper()); err != nil {
		return complain(exitRefused, err)
	}
	pid, err := startEnclosed(self, socket)
	if err != nil {
		return complain(exitRefused, err)
	}
	awaitSupervisor(pid)
	_ = syscall.Shutdown(controlFD, syscall.SHUT_RD) // The next command gets a new supervisor.
	if adoptsOrphans && killAdopted() == nil {
		_, _ = syscall.Write(controlFD, []byte{allGone}) // Unheard, the manager assumes the worst.
	}
	return 0
}

// startEnclosed starts the supervisor in the run's layer of the sandbox, which the reaper stays out of, and passes on its setup.
func startEnclosed(self, socket string) (pid int, _ error) {
	var given setup
	if err := json.NewDecoder(os.Stdin).Decode(&given); err != nil {
		return 0, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer closeAll(ours)
	start := func() (err error) {
		if given.Low {
			lowerPriority()
		}
		pid, err = syscall.ForkExec(self, []string{processName, Command, socket, roleSupervisor}, &syscall.ProcAttr{
			Env:   os.Environ(),
			Files: []uintptr{theirs.Fd(), 1, 2, controlFD, lockFD},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
		return err
	}
	if given.Off {
		err = start()
	} else {
		err = given.Sandbox.Enclose(given.Policy, start)
	}
	closeAll(theirs)
	if err == nil {
		_ = json.NewEncoder(ours).Encode(given) // A supervisor that has died is reaped like any other.
	}
	return pid, err
}

// awaitSupervisor reaps the supervisor, and wakes it whenever it is stopped.
func awaitSupervisor(pid int) {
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

// killAdopted kills the processes that a dead supervisor left.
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
