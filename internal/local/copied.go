package local

import (
	"context"
	"path/filepath"

	"troupe/internal/run"
)

// Copied is a digest of the files that these globs of `copy` bring.
func (e *Environment) Copied(ctx context.Context, globs []string) (string, error) {
	if len(globs) == 0 {
		return "", nil
	}
	repo, err := e.Repo(ctx)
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
