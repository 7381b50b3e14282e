package remote

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/local"
	"troupe/internal/run"
)

// resolvedFor is how long a change to the models of a node's DSH may go unseen. docs/machines.md states it.
const resolvedFor = time.Minute

// resolved remembers the models that nodes have given to runs, which saves the next like spawn two round trips.
// All are forgotten when a node comes, goes or has a new problem.
type resolved struct {
	mu      sync.Mutex
	changed <-chan struct{}
	since   time.Time
	specs   map[string]run.Spec
}

// resolve gives r the models that ask has given to a like run, or does now. changed is the Home's, from before the nodes were chosen.
func (c *resolved) resolve(changed <-chan struct{}, g local.Guest, needs cluster.Needs, r *run.Run, hints api.ModelHints, ask func() (run.Spec, error)) error {
	key, err := json.Marshal([]any{needs, g, hints, r.Kind, r.ModelSpec, r.Model, r.Lineup})
	if err != nil {
		return err
	}
	c.mu.Lock()
	if c.changed != changed || time.Since(c.since) > resolvedFor {
		c.changed, c.since, c.specs = changed, time.Now(), map[string]run.Spec{}
	}
	specs := c.specs
	spec, known := specs[string(key)]
	c.mu.Unlock()
	if !known {
		if spec, err = ask(); err != nil {
			return err
		}
		c.mu.Lock()
		specs[string(key)] = spec
		c.mu.Unlock()
	}
	r.ModelSpec, r.Model, r.Lineup = spec.ModelSpec, spec.Model, spec.Lineup
	r.Lineup.Models = slices.Clone(r.Lineup.Models)
	return nil
}
