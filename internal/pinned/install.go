package pinned

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockRetry     = 100 * time.Millisecond
	verifyTimeout = time.Minute
)

// Install returns the runtime under cacheDir, and first fetches it with uv or pip if it is missing. It writes
// plain lines to progress, none if there is nothing to do. The runtime appears whole and working, or not at all.
// The installer has a process group of its own, so cancel ctx on Ctrl-C; the error then wraps ctx's.
func Install(ctx context.Context, cacheDir string, progress io.Writer) (Runtime, error) {
	s, err := locate(cacheDir, runtime.GOOS+"/"+runtime.GOARCH)
	if err != nil {
		return Runtime{}, err
	}
	return s.ensure(ctx, progress)
}

func (s site) ensure(ctx context.Context, progress io.Writer) (Runtime, error) {
	if rt, ok := s.find(); ok && len(stages(s.parent())) == 0 {
		return rt, nil
	}
	if err := s.install(ctx, progress); err != nil {
		if ctx.Err() != nil {
			return Runtime{}, fmt.Errorf("the install of DSH was interrupted; run the command again to finish it: %w", ctx.Err())
		}
		return Runtime{}, fmt.Errorf("cannot install DSH %s: %w", Version, err)
	}
	return s.runtimeIn(s.dir), nil
}

func (s site) parent() string { return filepath.Dir(s.dir) }

func (s site) install(ctx context.Context, progress io.Writer) error {
	lock, err := s.lock(ctx, progress)
	if err != nil {
		return diskError(err, s.parent())
	}
	defer lock.Close()
	sweep(s.parent())
	if _, ok := s.find(); ok {
		return nil
	}
	if s.loader != "" && !exists(s.loader) {
		return fmt.Errorf("it needs glibc 2.28 or later, and this system has no %s (Alpine has musl in its place); use a system with glibc, or %s", s.loader, ownDSH)
	}

	// This sweep also takes what an orphaned installer was still writing at the first.
	defer sweep(s.parent())
	stage, err := newStage(s.parent())
	if err != nil {
		return diskError(err, s.parent())
	}
	defer stage.remove()

	start := time.Now()
	fmt.Fprintf(progress, "Installing DSH %s into %s (once, about 320 MB)\n", Version, s.dir)
	wheel, err := s.fetch(ctx, stage, progress)
	if err != nil {
		return err
	}
	built := filepath.Join(wheel, "deepseek_harness_runtime", "runtime")
	if err := s.verify(ctx, built); err != nil {
		return err
	}

	// A cache cleaner may have left part of an earlier install.
	if err := errors.Join(syncFiles(built), os.RemoveAll(s.dir), os.Rename(built, s.dir)); err != nil {
		return diskError(err, s.parent())
	}
	fmt.Fprintf(progress, "Installed DSH %s in %s\n", Version, time.Since(start).Round(time.Second))
	return nil
}

// syncFiles keeps a power cut from leaving a runtime with its name and half its content.
func syncFiles(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}

func diskError(err error, dir string) error {
	return fmt.Errorf("%w; make sure that %s is writable and has 700 MB free", err, dir)
}

// lock waits until no other install is at work. The system frees the lock when its holder dies.
func (s site) lock(ctx context.Context, progress io.Writer) (*flock.Flock, error) {
	if err := os.MkdirAll(s.parent(), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.parent(), "install.lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		fmt.Fprintln(progress, "Waiting for another troupe to finish installing DSH")
		_, err = lock.TryLockContext(ctx, lockRetry)
	}
	return lock, err
}

// verify proves that the runtime in dir runs.
func (p platform) verify(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, verifyTimeout)
	defer cancel()
	output, err := combinedOutput(command(ctx, dir, p.runtimeIn(dir).Program, "--version"))
	if err == nil && !strings.Contains(output, Version) {
		err = errors.New("it reports another version")
	}
	if err != nil {
		return fmt.Errorf("it does not run here (%w); it needs glibc 2.28 or macOS 14, or later, and a cache directory that allows programs; otherwise %s%s",
			err, ownDSH, excerpt(output))
	}
	return nil
}
