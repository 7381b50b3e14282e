package git

import (
	"context"
	"slices"
)

// Lacking are those of the paths that a commit does not have.
func (g Git) Lacking(ctx context.Context, commit string, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	args := []string{"ls-tree", "-z", "--name-only", "--full-tree", commit, "--"}
	for _, path := range paths {
		args = append(args, ":(literal)"+path)
	}
	has, err := g.list(ctx, args...)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(has, path) }), err
}
