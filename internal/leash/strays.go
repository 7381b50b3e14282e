package leash

import (
	"slices"
	"strings"
)

// A Stray is a process that has outlived the command that started it, as `server &` does.
type Stray struct {
	PID     int
	Command string
}

// Strays lists the leash's strays, without their descendants.
func (l *Leash) Strays() (strays []Stray) {
	l.mu.Lock()
	supervisors := slices.Clone(l.supervisors)
	l.mu.Unlock()
	for _, supervisor := range supervisors {
		f := supervisor.family
		if adoptsOrphans {
			f.marker = "" // which spares reading every process's environment
		}
		members, _ := f.members() // Whatever is missed still ends with the run.
		for _, p := range members {
			isCommand := p.parent == f.root.pid && p.group == p.pid && p.session == f.root.session
			hasParent := slices.ContainsFunc(members, func(other process) bool { return other.pid == p.parent })
			if p.zombie || isCommand || hasParent {
				continue
			}
			if command := strings.TrimSpace(strings.Join(arguments(p.pid), " ")); command != "" { // one that is exiting has none
				strays = append(strays, Stray{p.pid, command})
			}
		}
	}
	return strays
}
