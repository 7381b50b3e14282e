//go:build bubblewrap

package workers

import (
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// The processes that this goroutine starts find seccomp's one listener taken, as in some containers. Its thread ends with the test.
func TestBubblewrapWithoutAMonitorSaysItsGapOnce(t *testing.T) {
	r := rig.Own(t)
	runtime.LockOSThread()
	allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	rig.Must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&allow)))
	if errno != 0 {
		t.Fatal(errno)
	}
	defer unix.Close(int(listener))

	const gap = "a worker can reach your Docker"
	r.Troupe("run", r.Actor(scripted.Bash("true"), scripted.Say("ok")).Brief).Exits(0).Prints(gap)
	rig.Lacks(t, r.Troupe("run", r.Actor(scripted.Say("ok")).Brief).Exits(0).Stdout, gap)
	r.Troupe("doctor").Exits(0).Prints("ok    mechanism bubblewrap", "ok    reads", "ok    signals", "note  sockets   "+gap, "ok    daemon")
}
