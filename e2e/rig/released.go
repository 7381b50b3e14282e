package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

// releasedCommit is the last release, whose private runtime is the oldest DSH.
const releasedCommit = "70e5e5b"

// Released is the shell with the last release of troupe in place of the one under test. Stop its daemon before leaving it.
func (r *Rig) Released() *Rig {
	t := r.T
	t.Helper()
	// That release finds its runtime by the hash of the lockfile, and would otherwise install it again.
	lockfile, err := oldest.ReadFile("oldest/package-lock.json")
	Must(t, err)
	hash, cache := sha256.Sum256(lockfile), filepath.Join(r.Home, "released-cache")
	runtimeDir := filepath.Join(cache, "troupe", "runtime", fmt.Sprintf("%s-%s-%x", runtime.GOOS, strings.Replace(runtime.GOARCH, "amd", "x", 1), hash[:6]))
	Must(t, os.MkdirAll(filepath.Dir(runtimeDir), 0o700))
	Must(t, os.Symlink(oldestDir(t), runtimeDir))

	program := buildReleased(t)
	old := r.With("XDG_CACHE_HOME", cache, "PATH", filepath.Dir(program)+":"+r.Env["PATH"])
	old.program = program
	t.Cleanup(func() { old.Troupe("daemon", "stop") })
	return old
}

// buildReleased builds it once from git's history, with the flags of the other builds so that they share Go's cache.
func buildReleased(t testing.TB) string {
	t.Helper()
	program := filepath.Join(DevCache, "released-"+releasedCommit, "troupe")
	lock := flock.New(filepath.Dir(program) + ".lock")
	Must(t, lock.Lock())
	defer func() { _ = lock.Close() }()
	if _, err := os.Stat(program); err == nil {
		return program
	}
	const script = `git -C "$(git rev-parse --show-toplevel)" archive -o "$1/source.tar" "$2" && cd "$1" && tar -xf source.tar &&
		go build -buildvcs=false -race="$3" -ldflags=-w -o "$4" ./cmd/troupe`
	build := exec.Command("sh", "-c", script, "sh", t.TempDir(), releasedCommit, fmt.Sprint(raceEnabled()), program+".partial")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the release %s, which needs a clone with its history (git fetch --unshallow): %v\n%s", releasedCommit, err, output)
	}
	Must(t, os.Rename(program+".partial", program))
	return program
}
