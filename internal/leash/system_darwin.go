package leash

import (
	"os"

	"golang.org/x/sys/unix"
)

// adoptsOrphans is false because orphans go to launchd. A supervisor finds them by
// their session or their marker. With `sandbox: off` it misses one that has left the session and shows no environment.
const adoptsOrphans = false

func becomeSubreaper() error { return nil }

// pinExecutable copies self next to the socket, where an upgrade leaves it alone.
func pinExecutable(self, socket string) (string, error) {
	program, err := os.ReadFile(self)
	if err != nil {
		return "", err
	}
	pinned := socket + ".bin"
	// Writing over a program that has run would invalidate its cached signature.
	if err := os.Remove(pinned); err != nil && !os.IsNotExist(err) {
		return "", err
	}
	return pinned, os.WriteFile(pinned, program, 0o700)
}

func ownExecutable() (string, error) { return os.Executable() }

func socketPeer(fd int) (int, error) {
	return unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
}

func processes() ([]process, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	table := make([]process, len(rows))
	for i := range rows {
		table[i] = describe(&rows[i])
	}
	return table, nil
}

func inspect(pid int) (process, error) {
	if pid <= 0 {
		return process{}, unix.ESRCH
	}
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, err
	}
	return describe(row), nil
}

func describe(row *unix.KinfoProc) process {
	const zombie = 5 // SZOMB in sys/proc.h.
	pid := int(row.Proc.P_pid)
	session, _ := unix.Getsid(pid) // A zombie has none.
	return process{
		pid:     pid,
		parent:  int(row.Eproc.Ppid),
		group:   int(row.Eproc.Pgid),
		session: session,
		start:   row.Proc.P_starttime.Nano(),
		zombie:  row.Proc.P_stat == zombie,
	}
}

func arguments(pid int) []string {
	args, _ := procargs(pid)
	return args
}

func environment(pid int) []string {
	_, env := procargs(pid)
	return env
}

func procargs(pid int) (args, env []string) {
	data, _ := unix.SysctlRaw("kern.procargs2", pid) // Gone or another user's: nothing to match.
	return parseProcargs(data)
}
