// Package toolchain makes ordinary installs and tests work in the sandbox,
// where the user's own caches are read-only.
package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
)

// Env creates cacheDir, the one directory that workers may write besides their
// own and the temp directory, and returns the variables that send package
// managers and compilers there. They replace those in env, the client's environment.
func Env(cacheDir string, _ []string) (map[string]string, error) {
	if err := os.MkdirAll(cacheDir, 0o700); err != nil {
		return nil, fmt.Errorf("create the build cache: %w", err)
	}
	return map[string]string{
		"XDG_CACHE_HOME":   filepath.Join(cacheDir, "xdg"),
		"GOCACHE":          filepath.Join(cacheDir, "go-build"),
		"GOMODCACHE":       filepath.Join(cacheDir, "go", "pkg", "mod"),
		"GOPATH":           filepath.Join(cacheDir, "go"),
		"npm_config_cache": filepath.Join(cacheDir, "npm"),
	}, nil
}
