package leash

import (
	"os"
	"slices"
	"strconv"
)

// Idle reports whether the leash is known to have no process. It is much cheaper than Strays, and may say no in error.
func (l *Leash) Idle() bool {
	l.mu.Lock()
	supervisors := slices.Clone(l.supervisors)
	l.mu.Unlock()
	for _, supervisor := range supervisors {
		tasks := "/proc/" + strconv.Itoa(supervisor.family.root.pid) + "/task/"
		threads, err := os.ReadDir(tasks)
		if err != nil || !adoptsOrphans {
			return false
		}
		for _, thread := range threads {
			if children, err := os.ReadFile(tasks + thread.Name() + "/children"); err != nil || len(children) > 0 {
				return false
			}
		}
	}
	return true
}
