package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// buildCache is the directory that workers write. Every write here goes
// through an os.Root, so that a worker's symlink cannot lead it outside.
//
// Sharing the user's files is done as far as possible and never fails: without
// a link a tool downloads for itself or reports what it lacks, whereas an error
// would let one worker's litter stop every spawn.
type buildCache struct{ root *os.Root }

func openCache(dir string) (buildCache, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return buildCache{}, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return buildCache{}, err
	}
	root, err := os.OpenRoot(dir)
	return buildCache{root}, err
}

func (c buildCache) close() { _ = c.root.Close() }

func (c buildCache) path(name string) string { return filepath.Join(c.root.Name(), name) }

// canShare reports whether dir is a directory of the user's, and not part of this cache.
func (c buildCache) canShare(dir string) bool {
	return filepath.IsAbs(dir) && !strings.HasPrefix(dir, c.root.Name()+string(filepath.Separator)) && exists(dir)
}

// link makes name a symlink to target, unless something is there already. A
// hard link would let workers write to the user's file.
func (c buildCache) link(target, name string) {
	if c.root.MkdirAll(filepath.Dir(name), 0o700) == nil {
		_ = c.root.Symlink(target, name)
	}
}

// mirror gives place a link to each entry of userDir that matches pattern, and
// removes links to entries that have gone, which would block a new download.
func (c buildCache) mirror(userDir, place, pattern string) {
	present := make(map[string]bool)
	for _, name := range glob(c.path(place), pattern) {
		name = filepath.Join(place, name)
		if target, err := os.Readlink(c.path(name)); err == nil && (!exists(target) || !strings.HasPrefix(target, userDir)) {
			_ = c.root.Remove(name)
			continue
		}
		present[name] = true
	}
	for _, name := range glob(userDir, pattern) {
		if ours := filepath.Join(place, name); !present[ours] {
			c.link(filepath.Join(userDir, name), ours)
		}
	}
}

// refresh copies the user's file to name when theirs is newer. It is for small
// files that a tool both reads and rewrites.
func (c buildCache) refresh(userFile, name string) {
	theirs, err := os.Stat(userFile)
	if err != nil {
		return
	}
	if ours, err := c.root.Lstat(name); err == nil && !ours.ModTime().Before(theirs.ModTime()) {
		return
	}
	data, err := os.ReadFile(userFile)
	if err != nil || c.root.MkdirAll(filepath.Dir(name), 0o700) != nil {
		return
	}
	_ = c.root.Remove(name)
	// O_EXCL, since opening a pipe that a worker left here would never return.
	if file, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_, _ = file.Write(data)
		_ = file.Close()
	}
}

// glob matches pattern below dir, whose own name may hold any character.
func glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are constants
	return names
}
