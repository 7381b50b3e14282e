package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/git"
	"troupe/internal/run"
)

// copyInto gives a worktree the ignored files that `copy` names and it lacks, and returns their paths.
// Neither end follows a link out of its directory.
func copyInto(ctx context.Context, repo *git.Repo, globs []string, dir string) (copied []string, _ error) {
	if len(globs) == 0 {
		return nil, nil
	}
	paths, err := repo.Ignored(ctx, globs)
	if err != nil {
		return nil, err
	}
	from, err := os.OpenRoot(repo.Root)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	to, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer to.Close()

	wanted := map[string]bool{}
	for _, path := range paths {
		wanted[path] = true
	}
	for _, path := range paths {
		if _, err := to.Lstat(path); err == nil || strings.HasSuffix(path, "/") {
			continue
		}
		if err := copyFile(from, to, path, wanted); err != nil {
			return nil, run.Errorf(run.SetupFailed,
				"`copy` cannot bring %q into the worktree (%v); it takes only what is inside %s, so fix the file or the setting", path, err, repo.Root)
		}
		copied = append(copied, path)
	}
	return copied, nil
}

func copyFile(from, to *os.Root, path string, wanted map[string]bool) error {
	info, err := from.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a dangling link
	}
	if err = errors.Join(err, to.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	// A link whose target comes along stays a link, as node_modules needs.
	if target, err := from.Readlink(path); err == nil && (info.IsDir() || wanted[filepath.Join(filepath.Dir(path), target)]) {
		return to.Symlink(target, path)
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a file")
	}
	source, err := from.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	dest, err := to.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(dest, source)
	return errors.Join(err, dest.Close())
}
