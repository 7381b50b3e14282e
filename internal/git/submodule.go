package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// submodule is a gitlink in a worktree's index. Its files are a worktree of the user's own clone of it,
// so nothing is fetched, and .gitmodules has no say.
type submodule struct {
	path, commit, dir string
	// source is nil if the user has not initialised it.
	source *Repo
}

func (w *Worktree) submodules(ctx context.Context) ([]submodule, error) {
	if _, err := os.Stat(filepath.Join(w.admin, "index")); err != nil {
		return nil, nil
	}
	entries, err := w.git.list(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return nil, err
	}
	var subs []submodule
	for _, entry := range entries {
		if !strings.HasPrefix(entry, gitlinkMode) {
			continue
		}
		header, path, _ := strings.Cut(entry, "\t")
		sub := submodule{path: path, commit: strings.Fields(header)[1], dir: filepath.Join(w.dir, path)}
		if root := filepath.Join(w.repo.Root, path); isPlainDir(root) {
			if sub.source, err = w.repo.plain.Open(ctx, root); err != nil && !errors.Is(err, ErrNoRepository) {
				return nil, err
			}
		}
		subs = append(subs, sub)
	}
	return subs, nil
}

func (s submodule) remove(ctx context.Context) error {
	switch {
	case !isPlainDir(filepath.Dir(s.dir)):
		return nil // the path now leads elsewhere
	case s.source == nil:
		return RemoveAll(s.dir)
	}
	return s.source.RemoveWorktree(ctx, s.dir)
}

// removeSubmodulesNotIn removes those that a tree lacks. Left there, their files would pass for new work.
func (w *Worktree) removeSubmodulesNotIn(ctx context.Context, tree string) error {
	subs, err := w.submodules(ctx)
	for _, sub := range subs {
		var entry string
		if entry, err = w.git.read(ctx, "ls-tree", tree, "--", ":(literal)"+sub.path); err == nil && !strings.HasPrefix(entry, gitlinkMode) {
			err = sub.remove(ctx)
		}
		if err != nil {
			break
		}
	}
	return err
}

func (w *Worktree) loadSubmodules(ctx context.Context) (empty []string, _ error) {
	subs, err := w.submodules(ctx)
	if err != nil {
		return nil, err
	}
	for _, sub := range subs {
		switch {
		case !isPlainDir(sub.dir): // outside a sparse checkout
		case sub.source == nil:
			empty = append(empty, sub.path)
		default:
			deeper, err := sub.load(ctx)
			if err != nil {
				return nil, fmt.Errorf("submodule %s: %w; run `git submodule update --init --recursive` in %s", sub.path, err, w.repo.Root)
			}
			for _, path := range deeper {
				empty = append(empty, sub.path+"/"+path)
			}
		}
	}
	return empty, nil
}

func (s submodule) load(ctx context.Context) (empty []string, _ error) {
	w, err := s.source.Worktree(s.dir)
	if err != nil {
		w, err = s.source.AddWorktree(ctx, s.dir, "--detach", s.commit)
	} else {
		err = w.git.SetRef(ctx, "HEAD", s.commit)
	}
	if err != nil {
		return nil, err
	}
	return w.Load(ctx, s.commit)
}

// EditedSubmodules lists the submodules whose files are not those of their commits, but for the files that provided accepts.
func (w *Worktree) EditedSubmodules(ctx context.Context, provided func(path string) bool) ([]string, error) {
	subs, err := w.submodules(ctx)
	if err != nil {
		return nil, err
	}
	var edited []string
	for _, sub := range subs {
		changed, err := sub.edited(ctx, func(path string) bool { return provided(sub.path + "/" + path) })
		if err != nil {
			return nil, err
		}
		if changed {
			edited = append(edited, sub.path)
		}
	}
	return edited, nil
}

func (s submodule) edited(ctx context.Context, provided func(path string) bool) (bool, error) {
	if s.source == nil || s.source.adminDir(s.dir) == "" {
		files, _ := os.ReadDir(s.dir) // one that is missing holds no work
		return len(files) > 0, nil
	}
	w, err := s.source.Worktree(s.dir)
	if err != nil {
		return true, nil
	}
	staged, err := w.Peek(ctx, func(path string) bool { return !provided(path) })
	if err != nil {
		return false, err
	}
	tree, err := s.source.Tree(ctx, s.commit)
	if err != nil || tree != staged.Tree || len(staged.Refused) > 0 {
		return true, err
	}
	deeper, err := w.EditedSubmodules(ctx, provided)
	return len(deeper) > 0, err
}
