package workers

import (
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// withoutLandlock makes the kernel answer as one that lacks it, for the processes that this goroutine starts.
// The thread ends with the test.
func withoutLandlock(t *testing.T) {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	rig.Must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(errno)
	}
}

func TestWithoutASandboxNothingRunsUnlessItIsOff(t *testing.T) {
	r := rig.Own(t)
	bwrap := r.Write(r.Home+"/bin/bwrap", "#!/bin/sh\necho 'no user namespaces' >&2; exit 1\n")
	r = r.With("PATH", filepath.Dir(bwrap)+":"+r.Env["PATH"])
	withoutLandlock(t)
	r.Troupe("run", "x").Exits(1).Warns("[spawn_failed]", "no working sandbox", "sandbox: off", "no user namespaces", "Landlock: the kernel")
	r.Configure("sandbox: off\n")
	rig.Contains(t, results(r, scripted.Bash("echo ran"))[0], "ran")
}
