package rig

import (
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// WithoutSandbox is the shell on a machine whose bubblewrap fails and whose kernel lacks Landlock.
// The kernel answers so for the processes that this goroutine starts, and its thread ends with the test.
func (r *Rig) WithoutSandbox() *Rig {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	Must(r.T, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		r.T.Fatal(errno)
	}
	bwrap := r.Write(r.Home+"/bin/bwrap", "#!/bin/sh\necho 'no user namespaces' >&2; exit 1\n")
	return r.With("PATH", filepath.Dir(bwrap)+":"+r.Env["PATH"])
}
