package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// fileRights are those that Landlock takes in a rule for a single file.
const fileRights = ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev

// writeRights are the ways to change something that a version of Landlock can refuse.
func writeRights(abi int) uint64 {
	var rights uint64 = ll.AccessFSWriteFile | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeChar | ll.AccessFSMakeDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeBlock | ll.AccessFSMakeSym
	for since, right := range map[int]uint64{2: ll.AccessFSRefer, 3: ll.AccessFSTruncate, 5: ll.AccessFSIoctlDev} {
		if abi >= since {
			rights |= right
		}
	}
	return rights
}

// startUnderLandlock forks from a thread that has restricted itself, so no helper program has to start first.
func startUnderLandlock(cmd *exec.Cmd, policy Policy) error {
	ruleset, err := newRuleset(policy)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	return onDisposableThread(func() error {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return os.NewSyscallError("prctl", err)
		}
		if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
			return os.NewSyscallError("landlock_restrict_self", err)
		}
		return cmd.Start()
	})
}

// newRuleset grants no pseudo-terminal, since a rule for /dev/pts would open the user's own terminals too.
func newRuleset(policy Policy) (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0, fmt.Errorf("the kernel does not offer it (%w)", err)
	}
	rights := writeRights(abi)
	ruleset, err := ll.LandlockCreateRuleset(&ll.RulesetAttr{HandledAccessFS: rights}, 0)
	if err != nil {
		return 0, os.NewSyscallError("landlock_create_ruleset", err)
	}
	grants := map[string]uint64{os.DevNull: rights & fileRights}
	for _, dir := range policy.Writable {
		grants[dir] = rights
	}
	for path, granted := range grants {
		if err := allow(ruleset, path, granted); err != nil {
			_ = unix.Close(ruleset)
			return 0, fmt.Errorf("allow writes to %s: %w", path, err)
		}
	}
	return ruleset, nil
}

func allow(ruleset int, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{ParentFd: fd, AllowedAccess: rights}, 0)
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
