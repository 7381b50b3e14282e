// Package githooks finds the user's commit hooks, puts them in a worktree, and tells which of a change's edits would steer them.
package githooks

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"troupe/internal/git"
)

// The hooks that are part of the check.
const (
	PreCommit = "pre-commit"
	CommitMsg = "commit-msg"
)

// Hooks are those of a checkout.
type Hooks struct {
	// Names are the ones that git would run.
	Names []string
	// Path is core.hooksPath for a worktree.
	Path string

	checkout, dir string
	// files are the hooks themselves, and what they lead to.
	files []string
}

const inGitDir = ".git/hooks"

// Of finds the hooks that the user's own `git commit` would run.
func Of(ctx context.Context, repo *git.Repo) (Hooks, error) {
	return find(ctx, repo, PreCommit, CommitMsg)
}

// OfPush finds those of their `git push`.
func OfPush(ctx context.Context, repo *git.Repo) (Hooks, error) {
	return find(ctx, repo, "pre-push")
}

func find(ctx context.Context, repo *git.Repo, names ...string) (Hooks, error) {
	dir, err := repo.HooksDir(ctx)
	h := Hooks{checkout: repo.Root, dir: dir, Path: dir}
	if _, inside := below(repo.Common, dir); inside {
		h.Path = inGitDir
	} else if name, inside := below(repo.Root, dir); inside {
		h.Path = name
	}
	for _, name := range names {
		file := filepath.Join(dir, name)
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			continue
		}
		if h.isHusky() {
			file = filepath.Join(filepath.Dir(dir), name)
		}
		if target, err := filepath.EvalSymlinks(file); err == nil {
			h.Names, h.files = append(h.Names, name), append(h.files, file, target)
		}
	}
	h.files = slices.Compact(h.files)
	return h, err
}

// isHusky is true of a directory that has a stub for every hook, which runs the file of its name above, if there is one.
func (h Hooks) isHusky() bool {
	_, err := os.Stat(filepath.Join(h.dir, "h"))
	return err == nil && filepath.Base(h.dir) == "_"
}

func below(root, file string) (name string, ok bool) {
	name, err := filepath.Rel(root, file)
	return name, err == nil && filepath.IsLocal(name)
}

// inCheckout is a file's name among the user's files, which are not git's own.
func (h Hooks) inCheckout(file string) (string, bool) {
	name, ok := below(h.checkout, file)
	_, gits := below(".git", name)
	return name, ok && !gits
}

// Dir is the directory of the checkout that holds the hooks, or empty if they are kept elsewhere.
func (h Hooks) Dir() string {
	switch {
	case h.Path == inGitDir || filepath.IsAbs(h.Path):
		return ""
	case h.isHusky():
		return path.Dir(h.Path)
	}
	return h.Path
}

// localSettings are those that a hook manager expects git to ignore.
var localSettings = []string{"lefthook-local.yml", ".lefthook-local.yml", "lefthook-local.yaml", ".lefthook-local.yaml"}

// Install puts the user's hooks in a worktree that has a repository of its own, over whatever the work or its setup has there.
// It returns the files that it wrote outside that repository.
func (h Hooks) Install(worktree string) (written []string, _ error) {
	if h.Path == inGitDir {
		if err := os.CopyFS(filepath.Join(worktree, inGitDir), os.DirFS(h.dir)); err != nil {
			return nil, err
		}
	}
	root, err := os.OpenRoot(worktree)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names := slices.Clone(localSettings)
	for _, file := range h.files {
		if name, ok := h.inCheckout(file); ok {
			names = append(names, name)
		}
	}
	for _, dir := range slices.Compact([]string{h.Path, path.Join(h.Dir(), "_")}) { // husky's older hooks source a file in there
		entries, _ := os.ReadDir(filepath.Join(h.checkout, dir)) // most have no such directory
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if _, missing := root.Lstat(name); h.Dir() != "" && (missing != nil || path.Base(dir) == "_") {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		if copied, err := copyFile(filepath.Join(h.checkout, name), root, name); err != nil {
			return nil, err
		} else if copied {
			written = append(written, name)
		}
	}
	return written, nil
}

func copyFile(from string, root *os.Root, name string) (bool, error) {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return false, nil
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return false, err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if there, err := root.Lstat(dir); err == nil && !there.IsDir() {
			_ = root.Remove(dir) // what stays in the way fails the write
		}
	}
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.RemoveAll(name)); err != nil {
		return false, err
	}
	return true, root.WriteFile(name, content, info.Mode().Perm())
}
