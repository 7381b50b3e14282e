package local

import (
	"context"
	"path/filepath"

	"troupe/internal/run"
)

func (n *runNode) Copied(ctx context.Context, globs []string) (string, error) {
	if len(globs) == 0 {
		return "", nil
	}
	repo, err := n.repo(ctx)
	if err != nil {
		return "", err
	}
	paths, err := repo.Ignored(ctx, globs)
	var stamps []string
	for _, path := range paths {
		target, _ := filepath.EvalSymlinks(filepath.Join(repo.Root, path)) // a dangling link has no stamp
		stamps = append(stamps, path, stamp(target))
	}
	return run.Digest(stamps...), err
}
