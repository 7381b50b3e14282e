package crew

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"troupe/internal/awake"
	"troupe/internal/config"
	"troupe/internal/run"
)

type lease struct {
	length time.Duration
	// overdue is set if it ran out while there was no daemon.
	overdue bool
	stop    func()
}

// startLeases counts every director with a live run as away, until it connects to this daemon.
func (c *Crew) startLeases() error {
	c.gate.Lock()
	defer c.gate.Unlock()
	c.presence = presence{clients: map[string][]*Client{}, leases: map[string]*lease{}}
	active, err := c.store.Active()
	for _, r := range active {
		if !r.State.Ended() && leased(r.Director) && c.presence.leases[r.Director] == nil {
			c.startLease(r.Director)
		}
	}
	return err
}

// startLease needs gate. Neither a broken store nor broken settings may leave runs spending for ever.
func (c *Crew) startLease(director string) {
	since, err := c.store.MarkAbsent(director)
	if err != nil {
		slog.Error("record an absence", "director", director, "error", err)
		since = time.Now()
	}
	l := &lease{length: config.DefaultLease}
	if cfg, err := config.Load(string(c.home), ""); err == nil {
		l.length = cfg.Lease
	}
	left := time.Until(since.Add(l.length))
	l.overdue, l.stop = left <= 0, awake.AfterFunc(left, func() { c.expire(director, l) })
	c.presence.leases[director] = l
}

// endLease needs gate.
func (c *Crew) endLease(director string) {
	l := c.presence.leases[director]
	if l == nil {
		return
	}
	l.stop()
	delete(c.presence.leases, director)
	if err := c.store.ForgetAbsence(director); err != nil {
		slog.Error("forget an absence", "director", director, "error", err)
	}
}

func (c *Crew) expire(director string, l *lease) {
	c.gate.Lock()
	if c.presence.leases[director] != l || c.ctx.Err() != nil {
		c.gate.Unlock()
		return
	}
	targets, err := c.unendedOf(director)
	c.gate.Unlock()
	if err == nil {
		_, err = c.kill(c.ctx, targets, run.Errorf(run.OwnerGone,
			"its director stayed away for longer than the lease of %s; resume it to go on", l.length))
	}
	if err != nil {
		slog.Error("end a lease", "director", director, "error", err)
		return
	}
	c.gate.Lock()
	defer c.gate.Unlock()
	if c.presence.leases[director] == l {
		c.endLease(director)
	}
}

func (c *Crew) unendedOf(director string) ([]run.Run, error) {
	active, err := c.store.ActiveOf(director)
	return slices.DeleteFunc(active, func(r run.Run) bool { return r.State.Ended() }), err
}

// Quit kills the director's live runs. Its open questions cost nothing, and stay for its return.
func (cl *Client) Quit(ctx context.Context) error {
	targets, err := cl.crew.unendedOf(cl.Director)
	if err == nil {
		_, err = cl.crew.kill(ctx, targets, run.Errorf(run.KilledByRequest, "its director quit; resume it to go on"))
	}
	return err
}
