package pinned

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"troupe/internal/lazy"
)

// Hold marks the runtime of a DSH program as used, and keeps any troupe from pruning it until release.
// If the cache cannot be written or locked, it cannot be pruned either.
func Hold(program string) (release func()) {
	dir := filepath.Dir(program)
	held, err := os.Open(dir)
	if err != nil {
		return func() {}
	}
	_ = syscall.Flock(int(held.Fd()), syscall.LOCK_SH)
	touch := func() { _ = os.Chtimes(dir, time.Time{}, time.Now()) }
	touch()
	return func() {
		touch()
		_ = held.Close()
	}
}

var runtimeName = lazy.Regexp(`^[a-z]+-(x64|arm64)-[0-9a-f]{12}$`)

// Prune removes the runtimes of other versions of troupe that have not been used since cutoff.
func Prune(cacheDir string, cutoff time.Time) error {
	current, err := locate(cacheDir, runtime.GOOS+"/"+runtime.GOARCH)
	if err != nil {
		return nil //nolint:nilerr // this system has no runtimes
	}
	entries, _ := os.ReadDir(current.parent()) // none may ever have been installed
	for _, entry := range entries {
		dir := filepath.Join(current.parent(), entry.Name())
		if info, statErr := entry.Info(); statErr != nil || dir == current.dir || !runtimeName().MatchString(entry.Name()) || info.ModTime().After(cutoff) {
			continue
		}
		if unused, inUse := claim(dir); inUse == nil {
			// As a stage it cannot be found half removed, and the next install sweeps up what stays.
			unused.dir = filepath.Join(current.parent(), stagePrefix+entry.Name())
			err = errors.Join(err, os.Rename(dir, unused.dir))
			unused.remove()
		}
	}
	return err
}
