package pinned

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const stagePrefix = "partial-"

// stage is the directory in which one install builds the runtime. No other install uses it,
// so an npm that outlives its troupe can harm nothing.
type stage struct {
	dir string
	// inUse is the directory, locked. npm inherits it, so the lock lasts as long as anything writes there.
	inUse *os.File
}

func newStage(parent string) (stage, error) {
	dir, err := os.MkdirTemp(parent, stagePrefix)
	if err != nil {
		return stage{}, err
	}
	s, err := claim(dir)
	if err != nil {
		return stage{}, err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o600),
		os.WriteFile(filepath.Join(dir, "package-lock.json"), lockfile, 0o600),
	)
	if err != nil {
		s.remove()
	}
	return s, err
}

func claim(dir string) (stage, error) {
	f, err := os.Open(dir)
	if err != nil {
		return stage{}, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return stage{}, errors.Join(err, f.Close())
	}
	return stage{dir, f}, nil
}

// remove does what it can. The next sweep tries again.
func (s stage) remove() {
	_ = os.RemoveAll(s.dir)
	_ = s.inUse.Close()
}

func stages(parent string) []string {
	entries, _ := os.ReadDir(parent)
	var dirs []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), stagePrefix) {
			dirs = append(dirs, filepath.Join(parent, e.Name()))
		}
	}
	return dirs
}

// sweep removes what dead installs left. It spares a stage whose npm still runs:
// an npm that finds no package.json goes on to the nearest project above.
func sweep(parent string) {
	for _, dir := range stages(parent) {
		if s, err := claim(dir); err == nil {
			s.remove()
		}
	}
}
