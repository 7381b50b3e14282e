// Package rig runs the real troupe executable, on real DSH and git, against a scripted model in scratch homes.
package rig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"troupe/internal/home"
	"troupe/internal/pinned"
)

// What Main has set up.
var (
	// Binary is the troupe executable under test.
	Binary string
	// Runtime is the pinned DSH.
	Runtime struct {
		pinned.Runtime
		// Node is the one on PATH, for the programs of tests.
		Node string
	}
	// DevCache keeps what tests install from one run to the next.
	DevCache string

	scratch string
	shared  struct {
		once  sync.Once
		stage *stage
	}
)

// Main is the TestMain of every end-to-end package.
func Main(m *testing.M) {
	err := setUp()
	code := 1
	if err == nil {
		code = m.Run()
	}
	if err = errors.Join(err, tearDown()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func setUp() error {
	cache, err := home.Cache()
	if err != nil {
		return err
	}
	if Runtime.Node, err = exec.LookPath("node"); err != nil {
		return err
	}
	if Runtime.Runtime, err = pinned.Install(context.Background(), cache, os.Stderr); err != nil {
		return err
	}
	// The scratch homes stay out of /tmp, where users' homes are not either.
	DevCache = cache + "-dev"
	testCache := filepath.Join(DevCache, "cache", "troupe")
	if err := os.MkdirAll(testCache, 0o700); err != nil {
		return err
	}
	if err := os.Symlink(filepath.Join(cache, "runtime"), filepath.Join(testCache, "runtime")); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if scratch, err = os.MkdirTemp(DevCache, "e2e"); err != nil {
		return err
	}
	Binary = filepath.Join(scratch, "bin", "troupe")
	return build()
}

// build links troupe once for all packages, since Go leaves an executable that is up to date, and copies it to Binary.
func build() error {
	latest := filepath.Join(DevCache, fmt.Sprintf("troupe-race-%t", raceEnabled()))
	lock := flock.New(latest + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	link := exec.Command("go", "build", fmt.Sprintf("-race=%t", raceEnabled()), "-ldflags=-w", "-o", latest, "troupe/cmd/troupe")
	if output, err := link.CombinedOutput(); err != nil {
		return fmt.Errorf("build troupe: %w\n%s", err, output)
	}
	program, err := os.ReadFile(latest)
	return errors.Join(err, os.Mkdir(filepath.Dir(Binary), 0o700), os.WriteFile(Binary, program, 0o700))
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// tearDown also fails the suite for a data race in any troupe process.
func tearDown() error {
	if scratch == "" {
		return nil
	}
	var err error
	if shared.stage != nil {
		err = shared.stage.close()
	}
	races, _ := filepath.Glob(filepath.Join(scratch, "race.*"))
	for _, path := range races {
		report, _ := os.ReadFile(path)
		err = errors.Join(err, errors.New(string(report)))
	}
	_ = exec.Command("chmod", "-R", "u+w", scratch).Run() // Go's module caches are read-only
	return errors.Join(err, os.RemoveAll(scratch))
}
