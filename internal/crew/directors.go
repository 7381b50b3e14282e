package crew

import (
	"slices"
	"strings"
)

const shellPrefix = "shell:"

// HostedPrefix starts the name of a director that lives in the daemon, and so needs no lease.
const HostedPrefix = "team:"

// IsShell reports whether the client is a command of the user's, and no model's host.
func (cl *Client) IsShell() bool { return strings.HasPrefix(cl.Director, shellPrefix) }

// leased reports whether a director's runs end when it stays away. The shell is away most of the time.
func leased(director string) bool {
	return !strings.HasPrefix(director, shellPrefix) && !strings.HasPrefix(director, HostedPrefix)
}

// presence is who is connected, and the leases of those who have left. The crew's gate guards it.
type presence struct {
	clients map[string][]*Client
	leases  map[string]*lease
}

func (c *Crew) arrive(cl *Client) {
	if cl.IsShell() {
		return
	}
	c.gate.Lock()
	if l := c.presence.leases[cl.Director]; l != nil && l.overdue {
		// The director may itself have started this daemon, and so come before the timer.
		c.gate.Unlock()
		c.expire(cl.Director, l)
		c.gate.Lock()
	}
	defer c.gate.Unlock()
	c.presence.clients[cl.Director] = append(c.presence.clients[cl.Director], cl)
	c.endLease(cl.Director)
}

func (c *Crew) leave(cl *Client) {
	if cl.IsShell() {
		return
	}
	c.gate.Lock()
	defer c.gate.Unlock()
	rest := slices.DeleteFunc(c.presence.clients[cl.Director], func(other *Client) bool { return other == cl })
	if len(rest) > 0 {
		c.presence.clients[cl.Director] = rest
		return
	}
	delete(c.presence.clients, cl.Director)
	if live, err := c.unendedOf(cl.Director); leased(cl.Director) && c.ctx.Err() == nil && (err != nil || len(live) > 0) {
		c.startLease(cl.Director)
	}
}
