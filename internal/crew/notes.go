package crew

import (
	"context"
	"slices"

	"troupe/internal/git"
	"troupe/internal/home"
	"troupe/internal/run"
)

// spawnNotes are what the director may not have reckoned with. repo is set for a new worktree.
func (c *Crew) spawnNotes(ctx context.Context, r run.Run, repo *git.Repo) []string {
	var inPlace []string
	after, _ := c.newestOf(r.After) // the run itself reports a broken store
	for _, dependency := range after {
		if r.Worktree != "" && dependency.Worktree == "" && dependency.Unfinished() {
			inPlace = append(inPlace, dependency.Name())
		}
	}
	if len(inPlace) > 0 {
		return []string{"the worker won't see your uncommitted changes, nor those of " + run.List(inPlace) + ", which has no worktree"}
	}
	if repo != nil {
		if paths, _ := repo.Uncommitted(ctx, true); len(paths) > 0 { // the run itself reports a broken repository
			return []string{"the worker won't see your uncommitted changes (" + run.List(paths) + "); commit what it needs"}
		}
	}
	if r.Worktree != "" {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var others []string
	for id, l := range c.live {
		if id != r.ID && id != r.Previous && l.Worktree == "" && l.Chore == "" && (home.Contains(l.Dir, r.Dir) || home.Contains(r.Dir, l.Dir)) {
			others = append(others, l.name)
		}
	}
	if len(others) == 0 {
		return nil
	}
	slices.Sort(others)
	return []string{"also at work in this directory: " + run.List(others)}
}
