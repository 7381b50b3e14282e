package leash

import "golang.org/x/sys/unix"

// lowerPriority lowers this process, and so all that it starts.
func lowerPriority() {
	if nice, err := unix.Getpriority(unix.PRIO_PROCESS, 0); err == nil {
		_ = unix.Setpriority(unix.PRIO_PROCESS, 0, nice+lowerBy) // Commands run all the same.
	}
}

// An autogroup is Linux's alone.
type autogroup struct{}

func (*autogroup) setNice(int) {}
