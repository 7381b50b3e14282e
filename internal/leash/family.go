package leash

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// A process is one row of the process table. Its pid and start identify it.
type process struct {
	pid, parent, group, session int
	start                       int64
	zombie                      bool
}

// signal signals the process, unless it is gone or its pid has been reused.
func (p process) signal(sig syscall.Signal) {
	if p.pid <= 1 {
		return
	}
	// On Linux the handle is a pidfd, so the process checked is the one signalled.
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, err := inspect(p.pid); err == nil && now.start == p.start {
		_ = handle.Signal(sig) // Callers look for survivors.
	}
}

func signalAll(processes []process, sig syscall.Signal) {
	for _, p := range processes {
		p.signal(sig)
	}
}

// signalGroup signals a process group. The caller must be the parent of a
// member that it hasn't reaped, which keeps the id from being reused.
func signalGroup(group int, sig syscall.Signal) {
	if group > 1 && group != syscall.Getpgrp() {
		_ = syscall.Kill(-group, sig) // Callers look for survivors.
	}
}

// A family is what one run started: the children of root, the members of
// root's session if it is a supervisor's, the processes that carry the marker, and
// the descendants of all those. It leaves out root itself.
type family struct {
	root   process
	marker string // Empty where descent alone is enough.
}

func (f family) members() ([]process, error) {
	table, err := processes()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	// Checked after the listing, so the pid meant root all the way through it.
	now, err := inspect(f.root.pid)
	rootLives := err == nil && now.start == f.root.start

	var members []process
	children := map[int][]process{}
	for _, p := range table {
		switch {
		case p.start < f.root.start || p.pid == os.Getpid() || rootLives && p.pid == f.root.pid:
		case rootLives && p.parent == f.root.pid,
			f.marker != "" && !p.zombie && (rootLives && p.session == f.root.pid || carries(p.pid, f.marker)):
			members = append(members, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		for _, child := range children[members[i].pid] {
			if child.start >= members[i].start {
				members = append(members, child)
			}
		}
	}
	return members, nil
}

// signal signals every member. After a failed listing the caller's next round tries again.
func (f family) signal(sig syscall.Signal) {
	members, _ := f.members()
	signalAll(members, sig)
}

// kill is for root itself to call, between two reaps. A process that forks and
// exits over and over outruns any listing, so the groups of its zombies go too.
func (f family) kill() {
	members, _ := f.members()
	for _, p := range members {
		if p.zombie && p.parent == f.root.pid {
			signalGroup(p.group, syscall.SIGKILL)
		}
	}
	signalAll(members, syscall.SIGKILL)
}

// reap collects the children that have exited and reports whether none is left.
func reap(exited func(pid int, status syscall.WaitStatus)) (childless bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return errors.Is(err, syscall.ECHILD)
		}
		exited(pid, status)
	}
}
