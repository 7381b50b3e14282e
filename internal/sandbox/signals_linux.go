package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// maySignal reports whether a target, as kill takes it, is of this process's commands, or is not there at all.
func maySignal(target int) bool {
	switch {
	case target == 0: // the caller's own group
		return true
	case target == -1:
		return false
	case target > 0:
		return !isForeign(target)
	}
	entries, err := os.ReadDir("/proc")
	return err == nil && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			return false
		}
		group, err := unix.Getpgid(pid)
		return err == nil && group == -target && isForeign(pid)
	})
}

// isForeign reports whether a process exists and does not descend from this one.
func isForeign(pid int) bool {
	// An ancestor that exits during the walk gives its children a new parent.
	const walks = 8
	for range walks {
		ancestor, found := field(fmt.Sprintf("/proc/%d/status", pid), "PPid")
		if !found {
			return false
		}
		for found && ancestor != os.Getpid() {
			if ancestor <= 1 {
				return true
			}
			ancestor, found = field(fmt.Sprintf("/proc/%d/status", ancestor), "PPid")
		}
		if found {
			return false
		}
	}
	return true
}

// field reads a number from a file in /proc.
func field(path, name string) (int, bool) {
	data, _ := os.ReadFile(path)
	_, rest, _ := bytes.Cut(data, []byte("\n"+name+":\t"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	number, err := strconv.Atoi(string(line))
	return number, err == nil
}

// pidOf is the process that a descriptor of the caller stands for, or zero.
func (c call) pidOf(fd int) int {
	pid, _ := field(c.proc(fmt.Sprint("fdinfo/", fd)), "Pid")
	return max(pid, 0)
}

// inOwnNamespace reports whether the caller has process ids of its own, which name nothing outside the run.
func (c call) inOwnNamespace() bool {
	theirs, err := os.Readlink(c.proc("ns/pid"))
	ours, _ := os.Readlink("/proc/self/ns/pid")
	return err == nil && theirs != ours
}
