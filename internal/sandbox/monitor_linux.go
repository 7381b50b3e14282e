package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A monitor judges the calls of one command that this kernel's Landlock cannot. It stops mistakes:
// a program that changes a call's arguments from another thread can get past it.
type monitor struct {
	policy Policy
	rules  rules
	// What it judges.
	signals, sockets, abstractSockets, truncation, moves bool
}

func (m *monitor) judge(c call) answer {
	const cwd = unix.AT_FDCWD
	first, second := int(int32(c.args[0])), int(int32(c.args[2]))
	switch c.number {
	case unix.SYS_KILL, unix.SYS_RT_SIGQUEUEINFO:
		return permit(c.inOwnNamespace() || maySignal(first), unix.EPERM)
	case unix.SYS_PIDFD_SEND_SIGNAL:
		return permit(maySignal(c.pidOf(first)), unix.EPERM)
	case unix.SYS_BIND:
		noteBind(c.address())
	case unix.SYS_CONNECT:
		return permit(m.mayConnect(c.address()), unix.EACCES)
	case unix.SYS_TRUNCATE:
		path, err := filepath.EvalSymlinks(c.path(cwd, c.text(0)))
		if os.IsNotExist(err) {
			return result(unix.ENOENT)
		}
		return permit(err == nil && m.rules.at(path) == writable, unix.EACCES)
	case sysRename, sysLink:
		return m.move(c, c.path(cwd, c.text(0)), c.path(cwd, c.text(1)), 0)
	case unix.SYS_RENAMEAT:
		return m.move(c, c.path(first, c.text(1)), c.path(second, c.text(3)), 0)
	case unix.SYS_RENAMEAT2, unix.SYS_LINKAT:
		return m.move(c, c.path(first, c.text(1)), c.path(second, c.text(3)), uint(uint32(c.args[4])))
	}
	return proceed
}

func permit(allowed bool, otherwise unix.Errno) answer {
	if allowed {
		return proceed
	}
	return result(otherwise)
}

// move renames or links between two writable directories, which the first Landlock always refuses.
func (m *monitor) move(c call, from, to string, flags uint) answer {
	link := c.number == sysLink || c.number == unix.SYS_LINKAT
	if link && flags&unix.AT_SYMLINK_FOLLOW != 0 {
		from, _ = filepath.EvalSymlinks(from)
	}
	from, to = inResolvedDir(from), inResolvedDir(to)
	for _, path := range []string{from, to} {
		if path == "" || m.rules.at(filepath.Dir(path)) != writable || m.rules.at(path) != writable || m.rules.hiddenIn(path) != "" {
			return proceed
		}
	}
	switch {
	case filepath.Dir(from) == filepath.Dir(to):
		return proceed
	case link:
		return result(unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, 0))
	}
	return result(unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flags))
}

// inResolvedDir follows the symlinks of a path but for its last name. It is empty if that fails.
func inResolvedDir(path string) string {
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || !filepath.IsAbs(dir) || name == "." || name == ".." {
		return ""
	}
	return filepath.Join(dir, name)
}

func (c call) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", c.thread, name) }

// memory reads up to size bytes at the address in an argument. It is empty for a process that forbids that.
func (c call) memory(argument, size int) []byte {
	file, err := os.Open(c.proc("mem"))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	data := make([]byte, size)
	n, _ := file.ReadAt(data, int64(c.args[argument])) // It may end with its page.
	return data[:n]
}

func (c call) text(argument int) string {
	return unix.ByteSliceToString(c.memory(argument, unix.PathMax))
}

// path is a name as the caller means it, relative to one of its descriptors. Its symlinks are still to be followed.
func (c call) path(dir int, name string) string {
	switch rest, own := strings.CutPrefix(name, "/proc/self/"); {
	case own:
		return c.proc(rest)
	case name == "" || filepath.IsAbs(name):
		return name
	case dir == unix.AT_FDCWD:
		return c.proc("cwd/" + name)
	}
	return c.proc(fmt.Sprintf("fd/%d/%s", dir, name))
}
