package toolchain

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/lazy"
)

// Places in the build cache for what belongs to one working directory. A link in owners leads to each directory.
const (
	unsharedPlace = "unshared"
	ownersPlace   = "owners"
	trashPlace    = "trash"
)

// ChecksCache starts the name of a cache for checks. It lies beside the workers' in the project's.
const ChecksCache = "checks-"

// ProjectCache is a directory under cacheDir for one project's build caches. It lasts as long as the project does.
func ProjectCache(cacheDir, project string) (string, error) {
	cache, err := openCache(filepath.Join(cacheDir, "projects"))
	if err != nil {
		return "", fmt.Errorf("open the build caches: %w", err)
	}
	defer cache.close()
	cache.prune()
	return cache.path(cache.unshared(project)), nil
}

// unshared is the place for dir alone. It lasts as long as dir does.
func (c buildCache) unshared(dir string) string {
	name := fmt.Sprintf("%.8x", sha256.Sum256([]byte(dir)))
	c.link(dir, filepath.Join(ownersPlace, name))
	return filepath.Join(unsharedPlace, name)
}

// prune discards the places of directories that have gone. They can be gigabytes, so no spawn waits for that.
func (c buildCache) prune() {
	discarded := false
	for _, name := range glob(c.path(ownersPlace), "*") {
		owner := filepath.Join(ownersPlace, name)
		if exists(c.path(owner)) || c.root.Remove(owner) != nil || c.root.MkdirAll(trashPlace, 0o700) != nil {
			continue
		}
		if c.root.Rename(filepath.Join(unsharedPlace, name), filepath.Join(trashPlace, rand.Text())) == nil {
			discarded = true
		}
	}
	if !discarded {
		return
	}
	if root, err := os.OpenRoot(c.root.Name()); err == nil {
		go func() {
			defer root.Close()
			_ = removeAll(root, trashPlace) // what is left goes with the next
		}()
	}
}

// removeAll also removes read-only directories, as Go's module cache has.
func removeAll(root *os.Root, name string) error {
	if root.RemoveAll(name) == nil {
		return nil
	}
	_ = fs.WalkDir(root.FS(), name, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // the removal below reports what this leaves
		}
		return nil
	})
	return root.RemoveAll(name)
}

var yarn1Lockfile = lazy.Regexp(`(?m)^# yarn lockfile v1`)

// usesYarn1 matters because two installs at once wreck Yarn 1's cache, and its offline mirror
// too, while its mutex hangs an install that starts another.
func usesYarn1(dir string) bool {
	return slices.ContainsFunc(append(glob(dir, "*/yarn.lock"), "yarn.lock"), func(name string) bool {
		return mentions(filepath.Join(dir, name), yarn1Lockfile)
	})
}
