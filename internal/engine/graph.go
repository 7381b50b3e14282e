package engine

import (
	"slices"

	"troupe/internal/run"
	"troupe/internal/store"
)

// graph is who waits for whom, for the length of one question. It reads each run once at most.
type graph struct {
	store *store.Store
	known map[string]*run.Run
	// drafts are the runs that are being admitted, by worker.
	drafts map[string]*run.Run
}

// newGraph starts from runs that have just been read.
func (e *Engine) newGraph(read []run.Run) *graph {
	g := &graph{store: e.Store, known: make(map[string]*run.Run, len(read))}
	for i := range read {
		if read[i].Next == "" {
			g.known[read[i].ID] = &read[i]
		}
	}
	return g
}

// graphWith is the graph as it will be once these runs are admitted.
func (e *Engine) graphWith(drafts []run.Run) *graph {
	g := e.newGraph(drafts)
	g.drafts = map[string]*run.Run{}
	for i := range drafts {
		g.drafts[drafts[i].Worker] = &drafts[i]
	}
	return g
}

// newest is where the worker of a run has got to.
func (g *graph) newest(id string) (*run.Run, error) {
	if g.known[id] == nil {
		r, err := g.store.Run(id)
		if err == nil && r.Next != "" {
			r, err = g.store.NewestOfSession(r.Session)
		}
		if err != nil {
			return nil, err
		}
		if g.known[id] = g.drafts[r.Worker]; g.known[id] == nil {
			g.known[id] = &r
		}
	}
	return g.known[id], nil
}

// upstream visits, nearest first, the workers that a run waits for, directly or through one that has not ended, until found is true of one.
func (g *graph) upstream(after []string, found func(*run.Run) bool) (bool, error) {
	seen := map[string]bool{}
	for queue := slices.Clone(after); len(queue) > 0; queue = queue[1:] {
		r, err := g.newest(queue[0])
		if err != nil {
			return false, err
		} else if seen[r.ID] {
			continue
		}
		if seen[r.ID] = true; found(r) {
			return true, nil
		}
		if !r.State.Ended() {
			queue = append(queue, r.After...)
		}
	}
	return false, nil
}

// anyUpstream is upstream for many runs, with one visit to each worker in all. A run that cannot be read counts as not found:
// those that wait for it fail by themselves.
func (g *graph) anyUpstream(found func(run.Run) bool) (search func(after []string) bool) {
	answers := map[string]bool{}
	search = func(after []string) bool {
		for _, id := range after {
			r, err := g.newest(id)
			if err != nil {
				continue
			}
			if _, visited := answers[r.ID]; !visited {
				answers[r.ID] = false // Runs read at different moments could seem to form a cycle.
				answers[r.ID] = found(*r) || !r.State.Ended() && search(r.After)
			}
			if answers[r.ID] {
				return true
			}
		}
		return false
	}
	return search
}
