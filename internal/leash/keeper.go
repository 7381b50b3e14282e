package leash

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A keeper is the parent of one command. One goroutine reaps and signals, so a
// pid is never signalled after it was reaped.
type keeper struct {
	front, warden *os.File
	family        family
	command       int // Its pid, which is also its process group.
	exited        bool
	cancelled     bool // The front passed on a signal.
	killing       bool // The run has ended and its grace is over.
}

func keep(call invocation) int {
	syscall.CloseOnExec(frontFD)
	syscall.CloseOnExec(wardenFD)
	k := &keeper{front: os.NewFile(frontFD, "front"), warden: os.NewFile(wardenFD, "warden")}
	// Caught rather than ignored, since the command would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), relayed...)
	childExited := make(chan os.Signal, 1)
	signal.Notify(childExited, syscall.SIGCHLD)

	if code, err := k.start(call); err != nil {
		complain(int(code), err)
		k.report(&outcome{code: code}, true)
		return 0
	}
	k.supervise(childExited)
	return 0
}

// start runs the command if the warden admits it, or says how to exit.
func (k *keeper) start(call invocation) (code byte, err error) {
	if k.family.root, err = inspect(os.Getpid()); err != nil {
		return exitRefused, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return exitRefused, err
	}
	defer func() { _ = null.Close() }()
	if err := holdRoll(call.socket); err != nil {
		return exitRefused, err
	}
	marker, err := k.admission(call)
	if err != nil {
		return exitRefused, err
	}
	if !adoptsOrphans {
		k.family.marker = marker
	}
	if k.command, err = spawn(call.command, marker); err != nil {
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitNotFound, err
		}
		return exitNotRunnable, err
	}
	// Let go of the caller's pipes and directory. Failing to would only delay it.
	for fd := range 3 {
		_ = unix.Dup2(int(null.Fd()), fd)
	}
	_ = os.Chdir("/")
	return 0, nil
}

func (k *keeper) admission(call invocation) (marker string, err error) {
	if err := syscall.Connect(wardenFD, &syscall.SockaddrUnix{Name: call.socket}); err != nil {
		return "", fmt.Errorf("command not run: can't reach the daemon at %s: %w", call.socket, err)
	}
	if _, err = io.WriteString(k.warden, call.token+"\n"); err == nil {
		marker, err = bufio.NewReader(k.warden).ReadString('\n')
	}
	if err != nil {
		return "", errors.New("command not run: its run has ended")
	}
	return strings.TrimSuffix(marker, "\n"), nil
}

// spawn starts the command as the leader of a process group, so that "kill 0"
// and "kill -- -$$" reach what it started and nothing else.
func spawn(command []string, marker string) (int, error) {
	path, err := exec.LookPath(command[0])
	if err != nil {
		return 0, err
	}
	variable, _, _ := strings.Cut(marker, "=")
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
	pid, err := syscall.ForkExec(path, command, &syscall.ProcAttr{
		Env:   append(env, marker),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return 0, fmt.Errorf("run %s: %w", path, err)
	}
	return pid, nil
}

// supervise returns when none of the command's processes is left.
func (k *keeper) supervise(childExited <-chan os.Signal) {
	fromFront, fromWarden := bytesOf(k.front), bytesOf(k.warden)
	var graceOver, stragglersDue, lookAgain <-chan time.Time
	pause := retry
	for {
		select {
		case <-childExited:
		case <-lookAgain:
			lookAgain, pause = nil, min(2*pause, time.Second)
		case sig, open := <-fromFront:
			if !open { // The front has left or was killed.
				fromFront, sig = nil, byte(syscall.SIGKILL)
			}
			if !k.exited {
				k.cancelled = true
				signalGroup(k.command, syscall.Signal(sig))
			}
		case <-stragglersDue:
			k.killStragglers()
		case <-fromWarden:
			members, _ := k.family.members() // Whatever is missed is killed after the grace.
			signalAll(members, syscall.SIGTERM)
			signalAll(members, syscall.SIGCONT)
			fromWarden, graceOver, lookAgain, pause = nil, time.After(grace), nil, retry
		case <-graceOver:
			k.killing, lookAgain, pause = true, nil, retry
		}
		if k.killing {
			k.family.kill()
		}
		result, gone := k.collect()
		k.report(result, gone)
		if gone {
			return
		}
		if result != nil && k.cancelled {
			stragglersDue = time.After(grace)
		}
		if lookAgain == nil && (k.killing || k.exited && !adoptsOrphans) {
			lookAgain = time.After(pause)
		}
	}
}

// collect reaps. It returns the command's outcome if it has just exited, and
// whether all its processes are gone.
func (k *keeper) collect() (result *outcome, gone bool) {
	gone = reap(func(pid int, status syscall.WaitStatus) {
		if pid != k.command || k.exited {
			return
		}
		k.exited = true
		if status.Signaled() {
			result = &outcome{signal: byte(status.Signal())}
		} else {
			result = &outcome{code: byte(status.ExitStatus())}
		}
	})
	if !gone || adoptsOrphans {
		return result, gone
	}
	// Twice, because one listing can miss a process that forks and exits.
	for range 2 {
		if members, err := k.family.members(); err != nil || len(members) > 0 {
			return result, false
		}
	}
	return result, true
}

// report tells the warden first, so that an End which follows the front's exit
// has nothing to wait for. Either listener may have left.
func (k *keeper) report(result *outcome, gone bool) {
	if gone {
		_, _ = k.warden.Write([]byte{allGone})
	}
	if result != nil {
		result.leaving = gone
		_, _ = k.front.Write(result.encode())
	}
}

// killStragglers kills what is left of a cancelled command's group. The caller
// would have, but sees only the front's group, which is empty by now.
func (k *keeper) killStragglers() {
	members, _ := k.family.members() // Whatever is missed ends with the run.
	signalAll(slices.DeleteFunc(members, func(p process) bool { return p.group != k.command }), syscall.SIGKILL)
}

// bytesOf delivers what is read from r, and closes the channel at its end.
func bytesOf(r io.Reader) <-chan byte {
	received := make(chan byte)
	go func() {
		defer close(received)
		var b [1]byte
		for {
			if _, err := io.ReadFull(r, b[:]); err != nil {
				return
			}
			received <- b[0]
		}
	}()
	return received
}
