package local

import (
	"context"
	"maps"
	"slices"

	"troupe/internal/config"
	"troupe/internal/git"
	"troupe/internal/merge"
)

// userFiles commits the user's files as they are. The new ones that would stay out of a worker's commit stay out of this one.
func (e *Environment) userFiles(repo *git.Repo) merge.Files {
	return func(ctx context.Context, head string) (string, []string, error) {
		s := &screen{
			dir: repo.Root, isWork: func(string) bool { return true }, keys: distinctive(e.launch.ProviderKeys()),
			leftOut: map[string]reason{}, letIn: map[string]reason{},
		}
		commit, err := repo.CommitFiles(ctx, head, s.pass)
		return commit, slices.Sorted(maps.Keys(s.leftOut)), err
	}
}

// unseen are the user's uncommitted changes, if the worktree lacks them.
func (w *worktree) unseen(ctx context.Context) []string {
	if w.run.Merge.Uncommitted() {
		return nil
	}
	paths, _ := w.repo.Uncommitted(ctx, true) // the worker can do without
	return slices.DeleteFunc(paths, func(path string) bool { return path == config.ProjectFile })
}
