// Package clients installs and starts the real programs that direct troupe in tests and benchmarks.
package clients

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"troupe/e2e/rig"
)

// The lockfile leaves out all optional packages but the Linux x64 builds of Bun and of oh-my-pi's natives.
//
//go:embed package.json package-lock.json
var manifests embed.FS

// install installs oh-my-pi, Bun and the TypeScript MCP SDK, once for each lockfile.
var install = sync.OnceValues(func() (string, error) {
	lockfile, _ := manifests.ReadFile("package-lock.json")
	hash := sha256.Sum256(lockfile)
	dir := filepath.Join(rig.DevCache, fmt.Sprintf("clients-%x", hash[:6]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	stage, err := os.MkdirTemp(rig.DevCache, "clients-stage")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(stage)
	if err := os.CopyFS(stage, manifests); err != nil {
		return "", err
	}
	npm := exec.Command("npm", "ci", "--ignore-scripts", "--legacy-peer-deps", "--include=optional", "--prefer-offline", "--no-audit", "--loglevel=error")
	npm.Dir = stage
	if output, err := npm.CombinedOutput(); err != nil {
		return "", fmt.Errorf("install the clients: %w\n%s", err, output)
	}
	if _, err := os.Stat(bunIn(stage)); err != nil {
		return "", fmt.Errorf("these tests need Linux x64, and npm to fetch optional packages: %w", err)
	}
	if err := os.Rename(stage, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, nil
})

func bunIn(dir string) string { return filepath.Join(dir, "node_modules/@oven/bun-linux-x64/bin/bun") }

// Dir is the directory whose node_modules has the clients.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := install()
	rig.Must(t, err)
	return dir
}
