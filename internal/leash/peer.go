package leash

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// PeerPID returns the id of the process at the other end of conn.
func PeerPID(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, fmt.Errorf("identify the socket's peer: %w", err)
	}
	var pid int
	var optionErr error
	err = raw.Control(func(fd uintptr) { pid, optionErr = socketPeer(int(fd)) })
	if err = errors.Join(err, optionErr); err != nil {
		return 0, fmt.Errorf("identify the socket's peer: %w", err)
	}
	return pid, nil
}

// Holds reports whether the process descends from a leashed command, also one
// of an earlier daemon on the same socket. It is true for a process that no
// longer exists, which may have left its connection to a child.
func (m *Manager) Holds(pid int) bool { return descends(pid, m.claims) }

func descends(pid int, claims func(pid int) bool) bool {
	// An ancestor that exits during the walk gives its children a new parent.
	const walks = 8
	for range walks {
		p, err := inspect(pid)
		if err != nil || claims(p.session) {
			return true
		}
		for {
			if claims(p.pid) {
				return true
			}
			parent, err := inspect(p.parent)
			if err == nil && parent.pid != p.pid {
				p = parent
				continue
			}
			// The top, or a parent hidden from this user, unless p has just moved.
			if now, err := inspect(p.pid); err == nil && now.start == p.start && now.parent == p.parent {
				return false
			}
			break
		}
	}
	return true
}

// claims reports whether the process is a client, reaper or supervisor, or carries a marker.
func (m *Manager) claims(pid int) bool {
	if args := arguments(pid); len(args) > 2 && args[1] == Command && args[2] == m.socket {
		return true
	}
	return slices.ContainsFunc(environment(pid), func(entry string) bool {
		return strings.HasPrefix(entry, m.variable+"=")
	})
}
