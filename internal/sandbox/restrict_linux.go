package sandbox

import (
	"os"
	"runtime"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought each control.
const (
	abiRefer    = 2 // Linux 5.19
	abiTruncate = 3 // 6.2
	abiIoctl    = 5 // 6.10
	abiScopes   = 6 // 6.12
	abiSockets  = 9
)

// abi is zero on a kernel without Landlock.
func (s Sandbox) abi() int {
	if s.ABI != 0 {
		return s.ABI
	}
	abi, _ := ll.LandlockGetABIVersion()
	return max(abi, 0)
}

// landlockHasSockets is false under bubblewrap, which could mount nothing in a layer that has rules for paths.
func (s Sandbox) landlockHasSockets() bool { return s.Kind == Landlock && s.abi() >= abiSockets }

// restrictToRun puts the calling thread in the outer layer.
func (s Sandbox) restrictToRun(policy Policy) error {
	if s.abi() < abiScopes {
		return nil
	}
	attr := ll.RulesetAttr{Scoped: ll.ScopeSignal | ll.ScopeAbstractUnixSocket}
	if s.Kind != Landlock {
		return restrict(attr, func(ruleset) error { return nil })
	}
	// Once any layer has rules for paths, each refuses moves between directories unless it allows them.
	attr.HandledAccessFS = ll.AccessFSRefer
	var sockets []string
	if s.landlockHasSockets() {
		attr.HandledAccessFS |= ll.AccessFSResolveUnix
		sockets = policy.sockets()
	}
	return restrict(attr, func(set ruleset) error {
		for _, path := range sockets {
			_ = set.allow(unix.AT_FDCWD, path, ll.AccessFSResolveUnix) // It may have gone.
		}
		return set.allow(unix.AT_FDCWD, "/", ll.AccessFSRefer)
	})
}

// restrictToCommand puts the calling thread in the inner layer, but for what bubblewrap will do.
func (s Sandbox) restrictToCommand(policy Policy, r rules) error {
	if err := forgoPrivileges(); err != nil {
		return err
	}
	abi := s.abi()
	m := &monitor{
		policy: policy, rules: r,
		signals: abi < abiScopes, sockets: !s.landlockHasSockets(), abstractSockets: abi < abiScopes,
		truncation: s.Kind == Landlock && abi < abiTruncate, moves: s.Kind == Landlock && abi < abiRefer,
	}
	if err := dropCapabilities(s.Kind); err != nil {
		return err
	}
	if s.Kind == Landlock {
		if err := restrictFiles(abi, r); err != nil {
			return err
		}
	}
	return m.install()
}

func forgoPrivileges() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}

// dropCapabilities takes from root those with which it could read the keys in another process's environment or memory.
// No exec brings them back, since the thread has forgone privileges.
func dropCapabilities(kind Kind) error {
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil || sets == [2]unix.CapUserData{} {
		return os.NewSyscallError("capget", err)
	}
	dropped := []int{unix.CAP_PERFMON}
	if kind == Landlock { // Bubblewrap drops these itself, when it has mounted.
		dropped = append(dropped, unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_SYS_RAWIO)
	}
	for _, capability := range dropped {
		set, bit := &sets[capability/32], uint32(1)<<(capability%32)
		set.Effective, set.Permitted, set.Inheritable = set.Effective&^bit, set.Permitted&^bit, set.Inheritable&^bit
	}
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}

// onDisposableThread runs f on a thread that ends with it, as Go ends one that a goroutine leaves locked.
func onDisposableThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- f()
			return
		}
		// The main thread never ends. While it is held here, the next try gets another.
		defer runtime.UnlockOSThread()
		result <- onDisposableThread(f)
	}()
	return <-result
}
