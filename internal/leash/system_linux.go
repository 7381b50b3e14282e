package leash

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// adoptsOrphans says that a subreaper is an ancestor of all that it starts.
const adoptsOrphans = true

func becomeSubreaper() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// pinExecutable returns a path to self that survives an upgrade or a deletion,
// if self is the running program.
func pinExecutable(self, _ string) (string, error) {
	pinned := procPath(os.Getpid(), "exe")
	if running, err := os.Executable(); err == nil && running == self {
		return pinned, nil
	}
	given, err := os.Stat(self)
	if err != nil {
		return "", err
	}
	if running, err := os.Stat(pinned); err == nil && os.SameFile(given, running) {
		return pinned, nil
	}
	return filepath.Abs(self)
}

func ownExecutable() (string, error) { return "/proc/self/exe", nil }

func socketPeer(fd int) (int, error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(peer.Pid), nil
}

func processes() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var table []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, err := inspect(pid); err == nil {
				table = append(table, p)
			}
		}
	}
	return table, nil
}

func inspect(pid int) (process, error) {
	stat, err := os.ReadFile(procPath(pid, "stat"))
	if err != nil {
		return process{}, err
	}
	// Counted from after the name, which may itself hold spaces and brackets.
	const state, parent, group, session, start = 0, 1, 2, 3, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= start {
		return process{}, fmt.Errorf("process %d has a short status line", pid)
	}
	p := process{pid: pid, zombie: fields[state] == "Z"}
	var errs [4]error
	p.parent, errs[0] = strconv.Atoi(fields[parent])
	p.group, errs[1] = strconv.Atoi(fields[group])
	p.session, errs[2] = strconv.Atoi(fields[session])
	p.start, errs[3] = strconv.ParseInt(fields[start], 10, 64)
	return p, errors.Join(errs[:]...)
}

func arguments(pid int) []string   { return procStrings(pid, "cmdline") }
func environment(pid int) []string { return procStrings(pid, "environ") }

func carries(pid int, marker string) bool { return slices.Contains(environment(pid), marker) }

func procStrings(pid int, name string) []string {
	data, _ := os.ReadFile(procPath(pid, name)) // Gone or another user's: nothing to match.
	return strings.Split(string(data), "\x00")
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }
