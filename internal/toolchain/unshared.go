package toolchain

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// Places in the build cache for what belongs to one working directory. A link in owners leads to each directory.
const (
	unsharedPlace = "unshared"
	ownersPlace   = "owners"
	trashPlace    = "trash"
)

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
			_ = root.RemoveAll(trashPlace) // what is left goes with the next
		}()
	}
}

var yarn1Lockfile = regexp.MustCompile(`(?m)^# yarn lockfile v1`)

// usesYarn1 matters because two installs at once wreck Yarn 1's cache, and its offline mirror
// too, while its mutex hangs an install that starts another.
func usesYarn1(dir string) bool {
	return slices.ContainsFunc(append(glob(dir, "*/yarn.lock"), "yarn.lock"), func(name string) bool {
		return mentions(filepath.Join(dir, name), yarn1Lockfile)
	})
}
