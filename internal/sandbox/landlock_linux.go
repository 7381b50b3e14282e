package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// fileRights are those that Landlock takes in a rule for a single file.
const fileRights = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev

// writeRights are the ways to change something that a version of Landlock can refuse.
func writeRights(abi int) uint64 {
	var rights uint64 = ll.AccessFSWriteFile | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeChar | ll.AccessFSMakeDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeBlock | ll.AccessFSMakeSym
	for since, right := range map[int]uint64{abiRefer: ll.AccessFSRefer, abiTruncate: ll.AccessFSTruncate, abiIoctl: ll.AccessFSIoctlDev} {
		if abi >= since {
			rights |= right
		}
	}
	return rights
}

// restrictFiles leaves every directory listable, since those around a hidden one must be, and a right holds for all below.
// It grants no pseudo-terminal, since a rule for /dev/pts would open the user's own terminals too.
func restrictFiles(abi int, r rules) error {
	if abi == 0 {
		return errors.New("the kernel does not offer it")
	}
	all := writeRights(abi) | ll.AccessFSReadFile
	rights := [...]uint64{hidden: 0, readable: ll.AccessFSReadFile, writable: all}
	// Landlock only allows. So a directory that holds a hidden path gets no rule, and each of its other entries gets one.
	split := map[string]bool{}
	for path, a := range r {
		for a == hidden && path != "/" {
			path = filepath.Dir(path)
			split[path] = true
		}
	}
	return restrict(ll.RulesetAttr{HandledAccessFS: all}, func(set ruleset) error {
		for dir := range split {
			set.allowEntries(dir, rights[r.at(dir)], func(path string) bool {
				_, ruled := r[path]
				return !ruled && !split[path]
			})
		}
		for _, path := range append(r.paths(), "/") {
			if a := r.at(path); a != hidden && !split[path] {
				if err := set.allow(unix.AT_FDCWD, path, rights[a]); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return fmt.Errorf("allow %s: %w", path, err)
				}
			}
		}
		return set.allow(unix.AT_FDCWD, os.DevNull, all)
	})
}

// A ruleset is the descriptor of a layer that is being built.
type ruleset int

// restrict adds a layer to the calling thread.
func restrict(attr ll.RulesetAttr, fill func(ruleset) error) error {
	fd, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return os.NewSyscallError("landlock_create_ruleset", err)
	}
	defer func() { _ = unix.Close(fd) }()
	if err := errors.Join(fill(ruleset(fd)), forgoPrivileges()); err != nil {
		return err
	}
	return os.NewSyscallError("landlock_restrict_self", ll.LandlockRestrictSelf(fd, 0))
}

// allowEntries passes over symlinks, whose targets decide. An entry that it cannot open stays closed.
func (set ruleset) allowEntries(path string, rights uint64, wanted func(path string) bool) {
	if rights == 0 {
		return
	}
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer func() { _ = dir.Close() }()
	entries, _ := dir.ReadDir(-1)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink && wanted(filepath.Join(path, entry.Name())) {
			_ = set.allow(int(dir.Fd()), entry.Name(), rights)
		}
	}
}

func (set ruleset) allow(dir int, path string, rights uint64) error {
	fd, err := unix.Openat(dir, path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	err = ll.LandlockAddPathBeneathRule(int(set), &ll.PathBeneathAttr{ParentFd: fd, AllowedAccess: rights}, 0)
	if errors.Is(err, unix.EINVAL) { // It is no directory.
		err = ll.LandlockAddPathBeneathRule(int(set), &ll.PathBeneathAttr{ParentFd: fd, AllowedAccess: rights & fileRights}, 0)
	}
	return err
}
