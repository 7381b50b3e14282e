package pinned

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const stagePrefix = "partial-"

// stage is the directory in which one install builds the runtime. No other install uses it,
// so an installer that outlives its troupe can harm nothing.
type stage struct {
	dir string
	// inUse is the directory, locked. The installer inherits it, so the lock lasts as long as anything writes there.
	inUse *os.File
}

func newStage(parent string) (stage, error) {
	dir, err := os.MkdirTemp(parent, stagePrefix)
	if err != nil {
		return stage{}, err
	}
	return claim(dir)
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

func (s stage) path(name string) string { return filepath.Join(s.dir, name) }

func (s stage) diskError(err error) error { return diskError(err, filepath.Dir(s.dir)) }

// run runs an installer with more variables. Its temporary files are in the stage, and so go with it.
func (s stage) run(ctx context.Context, env []string, argv ...string) error {
	cmd := command(ctx, s.dir, argv...)
	cmd.Env = slices.Concat(cmd.Env, env, []string{"TMPDIR=" + s.path("tmp")})
	cmd.ExtraFiles = []*os.File{s.inUse}
	if output, err := combinedOutput(cmd); err != nil {
		return fmt.Errorf("%w%s", err, excerpt(output))
	}
	return nil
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

// sweep removes what dead installs left. It spares a stage whose installer still runs, which would make it again.
func sweep(parent string) {
	for _, dir := range stages(parent) {
		if s, err := claim(dir); err == nil {
			s.remove()
		}
	}
}
