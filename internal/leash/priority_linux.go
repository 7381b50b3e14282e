package leash

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// lowerPriority lowers what this goroutine starts, for the processor and the disk. Both are a thread's, so it keeps its thread.
// Where the system refuses, commands run all the same.
func lowerPriority() {
	runtime.LockOSThread()
	if inverted, err := unix.Getpriority(unix.PRIO_PROCESS, 0); err == nil {
		_ = unix.Setpriority(unix.PRIO_PROCESS, 0, 20-inverted+lowerBy)
	}
	const thread, classShift, bestEffort, idle, lowest = 1, 13, 2, 3, 7
	if now, _, errno := unix.Syscall(unix.SYS_IOPRIO_GET, thread, 0, 0); errno == 0 && now>>classShift != idle {
		_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, thread, 0, bestEffort<<classShift|lowest)
	}
}

// An autogroup is this process's session, to the scheduler. Where autogroups are on, each gets an equal share whatever the
// nice values in it, so a run would weigh as much as the user's terminal.
type autogroup struct {
	mu     sync.Mutex
	wanted int
}

// setNice does not wait. The kernel takes ten changes a second from all users but root, so one that is turned away is tried again.
func (g *autogroup) setNice(nice int) {
	g.mu.Lock()
	g.wanted = nice
	g.mu.Unlock()
	g.write()
}

func (g *autogroup) write() {
	g.mu.Lock()
	defer g.mu.Unlock()
	// Not through os.File, which would wait for the file to become writable.
	fd, err := unix.Open(procPath(os.Getpid(), "autogroup"), unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return // The kernel has none.
	}
	defer func() { _ = unix.Close(fd) }()
	if _, err := unix.Write(fd, []byte(strconv.Itoa(g.wanted))); errors.Is(err, unix.EAGAIN) {
		time.AfterFunc(100*time.Millisecond, g.write)
	}
}
