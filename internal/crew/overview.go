package crew

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/config"
	"troupe/internal/run"
	"troupe/internal/store"
)

// A worker that needs nothing more stays in the overview for this long.
const lingering = time.Hour

// Overview is every director and worker of this TROUPE_HOME.
type Overview struct {
	// Version is a hash of the rest, so that it also holds from one daemon to the next.
	Version string `json:"version"`
	// Workers has each worker's newest run, oldest first.
	Workers []Listed `json:"workers"`
	// Unlanded are the integration branches that have something to land.
	Unlanded []Unlanded `json:"unlanded"`
	// Connected are the directors that are models, and are there.
	Connected []Seat `json:"connected"`
	// Today counts as the budget does. A DayBudget of zero is none.
	Today     int64 `json:"today"`
	DayBudget int64 `json:"dayBudget"`
	// Trouble is what is wrong with the user's settings.
	Trouble string `json:"trouble,omitempty"`
}

// Unlanded is the work on an integration branch.
type Unlanded struct {
	// Onto is the user's branch.
	Onto   string   `json:"onto"`
	Merges []Merged `json:"merges"`
}

// Merged is one run's part of that.
type Merged struct {
	Run    string `json:"run"`
	Worker string `json:"worker"`
	Name   string `json:"name"`
}

// Seat is a director in a project.
type Seat struct {
	Project  string `json:"project"`
	Director string `json:"director"`
}

// Compare orders seats by project.
func (s Seat) Compare(other Seat) int {
	return cmp.Or(cmp.Compare(s.Project, other.Project), cmp.Compare(s.Director, other.Director))
}

// Gone reports whether the seat's director should be connected, and is not.
func (o Overview) Gone(s Seat) bool {
	return !strings.HasPrefix(s.Director, shellPrefix) &&
		!slices.ContainsFunc(o.Connected, func(other Seat) bool { return other.Director == s.Director })
}

// Watch returns the overview once its version is not seen. Nothing is queued for a watcher, so a slow one delays nobody.
func (cl *Client) Watch(ctx context.Context, seen string) (Overview, error) {
	c := cl.crew
	for {
		changed, stirred, now := c.changed.Next(), c.stirred.Next(), time.Now()
		overview, err := c.overview(now)
		if err != nil || overview.Version != seen {
			return overview, err
		}
		select {
		case <-changed:
		case <-stirred:
		case <-time.After(time.Until(now.Truncate(time.Minute).Add(time.Minute))): // the day ends, and workers stop lingering
		case <-ctx.Done():
			return Overview{}, context.Cause(ctx)
		}
	}
}

func (c *Crew) overview(now time.Time) (o Overview, _ error) {
	workers, err := c.store.Workers(now.Add(-lingering))
	if err != nil {
		return o, err
	}
	for _, r := range workers {
		o.Workers = append(o.Workers, c.describe(r))
	}
	if o.Unlanded, err = c.unlanded(workers); err != nil {
		return o, err
	}
	if o.Today, err = c.store.SpentOn(store.Day(now)); err != nil {
		return o, err
	}
	cfg, err := config.Load(string(c.home), "")
	o.DayBudget = cfg.Budget.Day
	if err != nil {
		o.Trouble = err.Error()
	}
	o.Connected = c.seats()
	content, err := json.Marshal(o)
	o.Version = fmt.Sprintf("%x", sha256.Sum256(content))
	return o, err
}

func (c *Crew) unlanded(workers []run.Run) (all []Unlanded, _ error) {
	seen := map[string]bool{}
	for _, w := range workers {
		if w.Worktree == "" || seen[w.Project] {
			continue
		}
		seen[w.Project] = true
		lines, err := c.store.WaitingLines(w.Project)
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			work := Unlanded{Onto: line.Onto}
			for _, m := range line.Merges {
				work.Merges = append(work.Merges, Merged{Run: m.Run, Worker: m.Worker, Name: m.Name})
			}
			all = append(all, work)
		}
	}
	return all, nil
}

func (c *Crew) seats() []Seat {
	c.gate.Lock()
	defer c.gate.Unlock()
	var seats []Seat
	for _, clients := range c.presence.clients {
		for _, cl := range clients {
			seats = append(seats, Seat{Project: cl.project, Director: cl.Director})
		}
	}
	slices.SortFunc(seats, Seat.Compare)
	return slices.Compact(seats)
}
