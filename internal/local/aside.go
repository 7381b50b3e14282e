package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/render"
)

// asideDir, in a worktree, has the uncommitted files whose paths newer work has taken. Git ignores it.
const asideDir = ".troupe-kept"

// moveAside saves the files that the last commit lacks, where loading another would overwrite them.
func (d directory) moveAside(ctx context.Context, w Worker, l Loading) error {
	if len(l.Loose) == 0 || w.Head == "" {
		return nil
	}
	changes, err := d.repo.Changes(ctx, w.Head, l.Commit)
	if err != nil {
		return err
	}
	files, dirs := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if c.New != "" {
			files[c.Path] = true
			for _, dir := range parents(c.Path) {
				dirs[dir] = true
			}
		}
	}
	paths := slices.DeleteFunc(l.Loose, func(path string) bool {
		return !files[path] && !dirs[path] && !slices.ContainsFunc(parents(path), func(dir string) bool { return files[dir] })
	})
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	if err := moveInto(w.Run.Worktree, paths); err != nil {
		return fmt.Errorf("newer work would overwrite %s in %s (%w); move that away", render.List(paths), w.Run.Worktree, err)
	}
	d.report.Note(fmt.Sprintf("moved %s into %s in the worktree, to make way for newer work", render.List(paths), asideDir))
	return nil
}

// moveInto follows no link out of the worktree, and replaces nothing that was moved aside before.
func moveInto(worktree string, paths []string) error {
	root, err := os.OpenRoot(worktree)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(root.MkdirAll(asideDir, 0o700), root.WriteFile(asideDir+"/.gitignore", []byte("*\n"), 0o600)); err != nil {
		return err
	}
	for _, path := range paths {
		to := filepath.Join(asideDir, path)
		for _, err := root.Lstat(to); err == nil; _, err = root.Lstat(to) {
			to += "~"
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(to), 0o700), root.Rename(path, to)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
