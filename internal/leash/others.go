package leash

import (
	"slices"
	"strings"

	"troupe/internal/sandbox"
)

// Leashed is Holds for a process that is not the daemon: it knows the commands of every TROUPE_HOME.
func Leashed(pid int) bool {
	return descends(pid, func(pid int) bool {
		args := arguments(pid)
		return len(args) > 2 && args[1] == Command ||
			slices.ContainsFunc(environment(pid), func(entry string) bool { return strings.HasPrefix(entry, sandbox.MarkerPrefix) })
	})
}

// Started tells a process from another with its pid. Unlike a time of day, it does not move with the clock.
func Started(pid int) (int64, error) {
	p, err := inspect(pid)
	return p.start, err
}
