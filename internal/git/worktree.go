package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// registry is held while worktrees are added, removed or listed, since git fails on one that is half there.
var registry sync.Mutex

// ErrNoWorktree means that a worktree's directory is gone, or git no longer knows it.
var ErrNoWorktree = errors.New("the worktree is gone")

// Worktree is a linked worktree in which anything may have been written. Its .git file is never read.
type Worktree struct {
	git        Git
	repo       *Repo
	dir, admin string
	screen     Screen
}

// Worktree opens the worktree in dir, a canonical path.
func (r *Repo) Worktree(dir string) (*Worktree, error) {
	admin := r.adminDir(dir)
	if admin == "" || !isPlainDir(dir) {
		return nil, fmt.Errorf("%w: %s", ErrNoWorktree, dir)
	}
	// The repository's settings describe the disk that the user's checkout is on, which need not be this one.
	g := r.confined.withConfig("core.fileMode=true", "core.trustCtime=true", "core.checkStat=default",
		fmt.Sprint("core.ignoreCase=", ignoresCase(dir)))
	return &Worktree{git: g.in(dir, "--git-dir="+admin, "--work-tree="+dir), repo: r, dir: dir, admin: admin}, nil
}

// ignoresCase asks the disk that a worktree is on.
func ignoresCase(dir string) bool {
	lower, lowerErr := os.Lstat(filepath.Join(dir, ".git"))
	upper, err := os.Lstat(filepath.Join(dir, ".GIT"))
	return lowerErr == nil && err == nil && os.SameFile(lower, upper)
}

// adminDir is where the repository keeps the HEAD and index of the worktree in dir, or empty.
func (r *Repo) adminDir(dir string) string {
	entries, _ := os.ReadDir(filepath.Join(r.Common, "worktrees")) // without it there is no worktree
	for _, entry := range entries {
		admin := filepath.Join(r.Common, "worktrees", entry.Name())
		content, _ := os.ReadFile(filepath.Join(admin, "gitdir"))
		link := strings.TrimSpace(string(content))
		if isRelative(link) { // with worktree.useRelativePaths
			from, _ := filepath.EvalSymlinks(admin)
			link = filepath.Join(from, link)
		}
		if link == filepath.Join(dir, ".git") {
			return admin
		}
	}
	return ""
}

// isPlainDir reports whether a canonical path still leads to a directory through no symbolic link.
func isPlainDir(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	info, statErr := os.Lstat(path)
	return err == nil && statErr == nil && resolved == path && info.IsDir()
}

// AddWorktree makes a worktree with no files yet, in place of whatever is in dir. It has a branch
// checked out, or with "--detach" before it a commit.
func (r *Repo) AddWorktree(ctx context.Context, dir string, head ...string) (*Worktree, error) {
	if err := errors.Join(r.RemoveWorktree(ctx, dir), os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return nil, err
	}
	registry.Lock()
	defer registry.Unlock()
	if err := r.run(ctx, append([]string{"worktree", "add", "--quiet", "--no-checkout", dir}, head...)...); err != nil {
		return nil, err
	}
	return r.Worktree(dir)
}

// RemoveWorktree removes dir, whatever it holds, and git's records of it.
func (r *Repo) RemoveWorktree(ctx context.Context, dir string) error {
	if w, err := r.Worktree(dir); err == nil {
		subs, _ := w.submodules(ctx) // git prunes in time what a broken worktree leaves of these
		for _, sub := range subs {
			if err := sub.remove(ctx); err != nil {
				return err
			}
		}
	}
	if err := RemoveAll(dir); err != nil {
		return err
	}
	registry.Lock()
	defer registry.Unlock()
	return os.RemoveAll(r.adminDir(dir))
}

// RemoveAll removes a tree, read-only directories included, and follows no symbolic link.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal below reports what this leaves
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Load makes the index and the tracked files those of a tree, submodules included. HEAD stays.
// It returns the submodules that stay empty, as they are in the user's checkout.
func (w *Worktree) Load(ctx context.Context, tree string) (empty []string, _ error) {
	if err := w.removeSubmodulesNotIn(ctx, tree); err != nil {
		return nil, err
	}
	if err := w.git.run(ctx, "read-tree", "-u", "--reset", tree); err != nil {
		return nil, err
	}
	return w.loadSubmodules(ctx)
}

// Reset makes a detached worktree that of a commit, with nothing else in it.
func (w *Worktree) Reset(ctx context.Context, commit string) error {
	if err := w.git.SetRef(ctx, "HEAD", commit); err != nil {
		return err
	}
	subs, err := w.submodules(ctx)
	if err != nil {
		return err
	}
	for _, sub := range subs {
		if err := sub.remove(ctx); err != nil {
			return err
		}
	}
	if _, err := w.Load(ctx, commit); err != nil {
		return err
	}
	if err := w.git.run(ctx, "clean", "-ffdxq"); err != nil {
		return err
	}
	return w.relink()
}

// Widen writes the files that differ from a commit and that a sparse checkout would leave out.
func (w *Worktree) Widen(ctx context.Context, from string) error {
	if !w.repo.sparse {
		return nil
	}
	paths, err := w.git.read(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=d", from, "HEAD")
	if err == nil && paths != "" {
		_, err = w.git.feed(ctx, paths, "checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin")
	}
	return err
}

// Stage puts in the index those changed files that include accepts.
func (w *Worktree) Stage(ctx context.Context, include func(path string) bool) (Staged, error) {
	if err := w.relink(); err != nil {
		return Staged{}, err
	}
	return w.stage(ctx, w.git, include)
}

// Peek is Stage without any change to the worktree's index.
func (w *Worktree) Peek(ctx context.Context, include func(path string) bool) (Staged, error) {
	g, discard, err := w.git.onCopyOf(filepath.Join(w.admin, "index"), w.admin)
	if err != nil {
		return Staged{}, err
	}
	defer discard()
	return w.stage(ctx, g, include)
}

func (w *Worktree) stage(ctx context.Context, g Git, include func(path string) bool) (Staged, error) {
	o, err := g.outline(ctx)
	if err := errors.Join(err, g.unhideAmong(ctx, o.flagged)); err != nil {
		return Staged{}, err
	}
	status, err := g.statusWithNested(ctx, w.repo.format)
	if err == nil && w.screen != nil {
		status.changed, err = w.screen(ctx, Unstaged{Changed: status.changed, Deleted: status.deleted, git: g, format: w.repo.format, status: status})
	}
	if err != nil {
		return Staged{}, err
	}
	// Git takes for a submodule a repository that has replaced a tracked file.
	submodules := len(o.submodules) > 0 || slices.ContainsFunc(status.changed, func(path string) bool {
		info, err := os.Lstat(filepath.Join(w.dir, path))
		return err == nil && info.IsDir()
	})
	staged, err := g.add(ctx, w.admin, status, include)
	staged.HasSubmodules = submodules
	return staged, err
}

// relink restores the .git file, for the sake of whoever runs git there next.
func (w *Worktree) relink() error {
	link := filepath.Join(w.dir, ".git")
	if err := RemoveAll(link); err != nil {
		return err
	}
	return os.WriteFile(link, []byte("gitdir: "+w.admin+"\n"), 0o600)
}
