package rig

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// NPMInstall installs the package.json and package-lock.json in manifests, once for each lockfile, and returns their directory.
// npm calls it a success when an optional package fails to download, so the install must also have a file that matches each of needs.
func NPMInstall(t testing.TB, name string, manifests fs.FS, needs ...string) string {
	t.Helper()
	lockfile, err := fs.ReadFile(manifests, "package-lock.json")
	Must(t, err)
	hash := sha256.Sum256(lockfile)
	dir := filepath.Join(DevCache, fmt.Sprintf("%s-%x", name, hash[:6]))
	lock := flock.New(dir + ".lock")
	Must(t, lock.Lock())
	defer func() { _ = lock.Close() }()
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	stage := dir + ".partial"
	Must(t, os.RemoveAll(stage))
	Must(t, os.CopyFS(stage, manifests))
	// npm's peer resolution hangs on DSH's tree.
	npm := exec.Command("npm", "ci", "--ignore-scripts", "--legacy-peer-deps", "--include=optional", "--prefer-offline", "--no-audit", "--loglevel=error")
	npm.Dir = stage
	if output, err := npm.CombinedOutput(); err != nil {
		t.Fatalf("install %s: %v\n%s", name, err, output)
	}
	for _, pattern := range needs {
		if found, _ := fs.Glob(os.DirFS(stage), pattern); len(found) == 0 {
			t.Fatalf("npm left %s out of %s; it must fetch optional packages, and have them for this system", pattern, name)
		}
	}
	Must(t, os.Rename(stage, dir))
	return dir
}

// oldest pins DSH 0.1.0-rc.8, the oldest that troupe supports, and a Node for it.
//
//go:embed oldest
var oldest embed.FS

func oldestDir(t testing.TB) string {
	t.Helper()
	manifests, err := fs.Sub(oldest, "oldest")
	Must(t, err)
	return NPMInstall(t, "oldest-dsh", manifests, oldestNode)
}

const oldestNode = "node_modules/node-*/bin/node"

// OldestCommand is the command that runs the oldest DSH that troupe supports: a Node, and DSH's script.
func OldestCommand(t testing.TB) []string {
	t.Helper()
	dir := oldestDir(t)
	nodes, _ := fs.Glob(os.DirFS(dir), oldestNode) // the pattern is sound
	return []string{filepath.Join(dir, nodes[0]), filepath.Join(dir, "node_modules/@deepseek-ai/dsh/lib/bin.js")}
}
