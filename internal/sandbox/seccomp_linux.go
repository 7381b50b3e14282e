package sandbox

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Where a filter finds the parts of a call. An argument's low half comes first.
const (
	numberAt = 0
	archAt   = 4
	argsAt   = 16
)

const (
	allowCall  = unix.SECCOMP_RET_ALLOW
	refuseCall = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
)

// A filter is a seccomp program.
type filter []unix.SockFilter

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func give(action uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: action} }

// ifEqual skips one number of instructions if the loaded word has the value, and another if not.
func ifEqual(value uint32, yes, no uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: yes, Jf: no}
}

func (f *filter) on(action uint32, numbers ...uint32) {
	for _, number := range numbers {
		*f = append(*f, ifEqual(number, 0, 1), give(action))
	}
}

// onArgument takes one action if the masked argument has the value, and another if not.
func (f *filter) onArgument(number, argument, mask, value, yes, no uint32) {
	*f = append(*f, ifEqual(number, 0, 5), load(argsAt+8*argument),
		unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}, ifEqual(value, 0, 1), give(yes), give(no))
}

// filter takes ask as the action for a call that the monitor should judge, and askOrRefuse for one that must not pass without it.
func (m *monitor) filter(ask, askOrRefuse uint32) filter {
	f := filter{load(archAt), ifEqual(auditArch, 1, 0), give(allowCall), load(numberAt)}
	if m.signals {
		// Signal 0 does nothing. tgkill is left alone: runtimes send it to their own threads all the time.
		for _, number := range []uint32{unix.SYS_KILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_PIDFD_SEND_SIGNAL} {
			f.onArgument(number, 1, ^uint32(0), 0, allowCall, ask)
		}
	}
	if m.sockets {
		f.on(ask, unix.SYS_BIND, unix.SYS_CONNECT)
	}
	if m.moves {
		f.on(ask, sysRename, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, sysLink, unix.SYS_LINKAT)
	}
	if m.truncation {
		f.on(askOrRefuse, unix.SYS_TRUNCATE)
		// Opening for reading truncates too, if asked. A filter cannot see openat2's flags, and its callers do without it.
		f.onArgument(sysOpen, 1, unix.O_TRUNC|unix.O_ACCMODE, unix.O_TRUNC, refuseCall, allowCall)
		f.onArgument(unix.SYS_OPENAT, 2, unix.O_TRUNC|unix.O_ACCMODE, unix.O_TRUNC, refuseCall, allowCall)
		f.on(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS), unix.SYS_OPENAT2)
	}
	return append(f, give(allowCall))
}

// apply filters the calling thread. Without SPEC_ALLOW, kernels before 5.16 would slow all its code with mitigations.
func (f filter) apply(flags uintptr) (listener int, _ error) {
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}

// install filters the calling thread, and answers for it and its descendants until they have all ended.
func (m *monitor) install() error {
	if !m.signals && !m.sockets && !m.truncation && !m.moves {
		return nil
	}
	if canContinueCalls() && canReadCommands() {
		f := m.filter(unix.SECCOMP_RET_USER_NOTIF, unix.SECCOMP_RET_USER_NOTIF)
		listener, err := f.apply(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
		if errors.Is(err, unix.EINVAL) { // before Linux 5.19
			listener, err = f.apply(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
		}
		if err == nil {
			go m.serve(listener)
			return nil
		}
	}
	// A process has one listener at most, and a container or WSL may have taken it. Choose reports what is then open.
	if !m.truncation {
		return nil
	}
	_, err := m.filter(allowCall, refuseCall).apply(0)
	return err
}

// canContinueCalls reports whether the kernel is 5.7 or later, and so can go on with a call that the monitor allows.
// It asks by a flag of that version, with no program: a kernel that knows the flag complains of the address.
func canContinueCalls() bool {
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH, 0)
	return errno == unix.EFAULT
}

// canReadCommands is false where Yama keeps a process from the memory of its own descendants, which has a call's paths.
func canReadCommands() bool {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // Not every kernel has Yama.
	return string(scope) < "2"
}

// A call is the kernel's struct seccomp_notif.
type call struct {
	id          uint64
	thread, _   uint32
	number, _   uint32
	instruction uint64
	args        [6]uint64
}

// An answer is the kernel's struct seccomp_notif_resp.
type answer struct {
	id    uint64
	_     int64
	error int32
	flags uint32
}

// proceed has the kernel carry out the call, under the sandbox's other rules.
var proceed = answer{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}

// result ends the call with an error, or with success for nil.
func result(err error) answer {
	var errno unix.Errno
	errors.As(err, &errno)
	return answer{error: -int32(errno)}
}

func (m *monitor) serve(listener int) {
	defer func() { _ = unix.Close(listener) }()
	// A signal can take a call back after we have carried it out. The thread then repeats it, and gets the same answer.
	unheard := map[call]answer{}
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil || ready[0].Revents == unix.POLLERR { // interrupted
			continue
		} else if ready[0].Revents&unix.POLLIN == 0 {
			return
		}
		var c call
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c)) != 0 {
			continue // It was taken back.
		}
		id := c.id
		c.id = 0
		a, repeated := unheard[c]
		if delete(unheard, c); !repeated {
			a = m.judge(c)
		}
		a.id = id
		errno := unix.EINTR
		for errno == unix.EINTR {
			errno = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a))
		}
		if errno != 0 && a.flags == 0 && a.error == 0 {
			unheard[c] = a
		}
	}
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument))
	return errno
}
