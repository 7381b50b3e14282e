package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"troupe/internal/git"
)

// maxSaved is how many sets of dependencies a user keeps: enough for those with a change and those without it.
const maxSaved = 2

// saved is a copy of dependencies, taken before any code of a worker's could touch them. Each use gets a copy of it.
type saved struct {
	key string
	// done closes once the fields below are set. dir stays empty if these dependencies cannot be saved.
	done chan struct{}
	dir  string
	// paths are the directories in dir, and root is where they belong if that is not the worktree.
	paths []string
	root  string

	// next is the copy for the next use. spares.mu guards it.
	next    *spare
	evicted bool
}

// find returns what is saved under a key, and waits for whoever is making that.
// If nobody has, the caller is first: it may save something, and must then call finish.
func (s *spares) find(ctx context.Context, u user, key string) (_ *saved, first bool, _ error) {
	s.mu.Lock()
	all, entry := s.saved[u], &saved{key: key, done: make(chan struct{})}
	at := slices.IndexFunc(all, func(e *saved) bool { return e.key == key })
	if at >= 0 {
		entry = all[at]
		all = slices.Delete(all, at, at+1)
	} else if len(all) == maxSaved {
		s.evict(all[0])
		all = all[1:]
	}
	s.saved[u] = append(all, entry)
	s.mu.Unlock()
	if at < 0 {
		return entry, true, nil
	}
	select {
	case <-ctx.Done():
		return nil, false, context.Cause(ctx)
	case <-entry.done:
		return entry, false, nil
	}
}

// finish lets those go on who wait for an entry. Unless it is settled, the next to ask is first again.
func (s *spares) finish(u user, entry *saved, settled bool) {
	if !settled {
		s.withdraw(u, entry)
	}
	close(entry.done)
	s.copyAhead(entry)
}

func (s *spares) withdraw(u user, entry *saved) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved[u] = slices.DeleteFunc(s.saved[u], func(e *saved) bool { return e == entry })
	s.evict(entry)
}

// evict is called with mu held.
func (s *spares) evict(entry *saved) {
	s.drop(entry.next)
	entry.next, entry.evicted = nil, true
	s.jobs.Go(func() {
		if <-entry.done; entry.dir != "" {
			_ = s.discard(entry.dir) // it goes at the close
		}
	})
}

// save copies some paths from root into an entry.
func (s *spares) save(ctx context.Context, entry *saved, root string, paths []string) error {
	dir, err := s.newDir()
	for _, path := range paths {
		if err == nil {
			err = copyTree(ctx, filepath.Join(root, path), filepath.Join(dir, path))
		}
	}
	if err != nil {
		s.remove(dir)
		return err
	}
	entry.dir, entry.paths = dir, paths
	return nil
}

func (s *spares) copyAhead(entry *saved) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry.next == nil && entry.dir != "" && !entry.evicted {
		entry.next = s.copyOf(entry)
	}
}

// hurryCopy ends the quiet time of the next copy of what was used last.
func (s *spares) hurryCopy(u user) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if all := s.saved[u]; len(all) > 0 && all[len(all)-1].next != nil {
		all[len(all)-1].next.hurry()
	}
}

func (s *spares) copyOf(entry *saved) *spare {
	return s.prepare(func(ctx context.Context, dir string) error {
		err := copyTree(ctx, entry.dir, dir)
		_, discarded := os.Stat(entry.dir) // if so, the copy may have missed files
		return errors.Join(err, discarded)
	})
}

// restore puts a copy of an entry's paths in root, which has none of them. After an error it still has none, and the entry is given up.
func (s *spares) restore(ctx context.Context, u user, entry *saved, root string) error {
	s.mu.Lock()
	p := entry.next
	entry.next = nil
	s.mu.Unlock()
	if p == nil {
		p = s.copyOf(entry)
	}
	var placed []string
	err := s.use(ctx, p, func(dir string) error {
		for _, path := range entry.paths {
			to := filepath.Join(root, path)
			if err := makeDir(root, filepath.Dir(path)); err != nil || exists(to) {
				return errors.Join(err, fs.ErrExist)
			}
			placed = append(placed, to)
			err := os.Rename(filepath.Join(dir, path), to)
			if errors.Is(err, syscall.EXDEV) {
				err = copyTree(ctx, filepath.Join(dir, path), to)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		s.copyAhead(entry)
		return nil
	}
	for _, path := range placed {
		err = errors.Join(err, git.RemoveAll(path))
	}
	if ctx.Err() == nil {
		s.withdraw(u, entry)
	}
	return err
}

// copyTree copies files with their modes and times, by which tools tell what is fresh. It follows no link, and makes no hard one.
func copyTree(ctx context.Context, from, to string) error {
	info, err := os.Lstat(from)
	if err = errors.Join(err, ctx.Err(), os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
		return err
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		return errors.Join(err, os.Symlink(target, to))
	case info.Mode().IsRegular():
		err = copyContent(from, to)
	case info.IsDir():
		entries, readErr := os.ReadDir(from)
		err = errors.Join(readErr, os.MkdirAll(to, 0o700))
		for _, entry := range entries {
			if err == nil {
				err = copyTree(ctx, filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
			}
		}
	default:
		err = &fs.PathError{Op: "copy", Path: from, Err: fs.ErrInvalid}
	}
	if err != nil {
		return err
	}
	return errors.Join(os.Chmod(to, info.Mode().Perm()), os.Chtimes(to, time.Time{}, info.ModTime()))
}

func copyContent(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	dest, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(dest, source)
	return errors.Join(err, dest.Close())
}
