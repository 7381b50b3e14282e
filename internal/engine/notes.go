package engine

import (
	"context"
	"slices"

	"troupe/internal/home"
	"troupe/internal/merge"
	"troupe/internal/render"
	"troupe/internal/run"
)

// spawnNotes are warnings for the director. repo is set for a new worktree.
func (e *Engine) spawnNotes(ctx context.Context, r run.Run, repo merge.Repo) []string {
	if r.Merge == nil {
		if others := e.sharingDirectory(r); len(others) > 0 {
			return []string{"also at work in this directory: " + render.List(others)}
		}
		return nil
	} else if r.Merge.Uncommitted() {
		return nil
	}
	var inPlace []string
	after, _ := e.newestOf(r.After) // the run itself reports a broken store
	for _, dependency := range after {
		if dependency.Merge == nil && dependency.Unfinished() {
			inPlace = append(inPlace, dependency.Name())
		}
	}
	if len(inPlace) > 0 {
		return []string{"the worker won't see your uncommitted changes, nor those of " + render.List(inPlace) + ", which has no worktree"}
	}
	if repo != nil {
		if paths, _ := repo.Uncommitted(ctx, true); len(paths) > 0 { // the run itself reports a broken repository
			return []string{"the worker won't see your uncommitted changes (" + render.List(paths) + "); commit what it needs, or start it with `uncommitted`"}
		}
	}
	return nil
}

func (e *Engine) sharingDirectory(r run.Run) (names []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, d := range e.drivers {
		o := d.admitted
		if o.Worker != r.Worker && o.Kind == run.KindWorker && o.Merge == nil && (home.Contains(o.Dir, r.Dir) || home.Contains(r.Dir, o.Dir)) {
			names = append(names, o.Name())
		}
	}
	slices.Sort(names)
	return names
}
