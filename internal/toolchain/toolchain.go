// Package toolchain makes ordinary installs and tests work in the sandbox,
// where the user's own caches are read-only. It sends each tool to a cache of
// the project's, and links in what the user has already downloaded.
package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// caches maps each variable that is always set to its place in the build cache.
var caches = map[string]string{
	"XDG_CACHE_HOME":          "xdg",
	"GOCACHE":                 "go-build",
	"GOPATH":                  goPath,
	"GOMODCACHE":              goModCache,
	"GOLANGCI_LINT_CACHE":     "golangci-lint",
	"npm_config_cache":        "npm",
	"PNPM_HOME":               "pnpm",
	"pnpm_config_store_dir":   "pnpm/store",
	"YARN_GLOBAL_FOLDER":      "yarn",
	"BUN_INSTALL_CACHE_DIR":   "bun",
	"PIP_CACHE_DIR":           "pip",
	"UV_CACHE_DIR":            "uv",
	"UV_TOOL_DIR":             "uv-tools",
	"CLANG_MODULE_CACHE_PATH": "clang",
	"POETRY_CACHE_DIR":        "poetry",
	"MAVEN_USER_HOME":         "maven",
}

// Env creates cacheDir, the one directory that workers may write besides their
// own and the temp directory, and returns the variables that send the package
// managers and compilers of a worker in dir there. They replace those in env, the
// client's environment. Workers control what is in cacheDir, so the variables
// are for sandboxed commands only, and PATH is never among them.
func Env(cacheDir, dir string, env []string) (map[string]string, error) {
	cache, err := openCache(cacheDir)
	if err != nil {
		return nil, fmt.Errorf("open the workers' build cache: %w", err)
	}
	defer cache.close()

	user := parseEnviron(env)
	vars := make(map[string]string)
	for name, place := range caches {
		vars[name] = cache.path(place)
	}
	// Go's telemetry cannot write in the user's home, and would put a "permission denied" in the output of a test.
	// No documented variable turns it off. This value is the one with which it keeps its own children from starting it.
	vars["GO_TELEMETRY_CHILD"] = "2"
	if runtime.GOOS == "darwin" {
		// There node-gyp ignores XDG_CACHE_HOME. It is not set elsewhere, since npm 11 warns of it.
		vars["npm_config_devdir"] = cache.path("node-gyp")
	}
	cache.prune()
	unshared := cache.unshared(dir)
	vars["POETRY_VIRTUALENVS_PATH"] = cache.path(filepath.Join(unshared, "poetry"))
	for _, custom := range customCaches(user, unshared) {
		if custom.chosenBy(user) {
			vars[custom.variable] = cache.path(custom.place)
		}
	}
	if usesYarn1(dir) {
		vars["YARN_CACHE_FOLDER"] = cache.path(filepath.Join(unshared, "yarn"))
	}
	shareDownloads(cache, unshared, user, vars)
	shareGoModules(cache, user, vars)
	confineJava(cache, unshared, user, vars)
	copyFromStores(dir, vars)

	// npm and pnpm read their variables in either case, and take whichever comes last.
	for name := range user {
		if value, ok := vars[strings.ToLower(name)]; ok {
			vars[name] = value
		}
	}
	return vars, nil
}

// copyFromStores keeps installers from hard-linking, by which an edit in one worktree would change the cache and every other.
func copyFromStores(dir string, vars map[string]string) {
	if runtime.GOOS == "darwin" {
		return // they clone
	}
	vars["UV_LINK_MODE"], vars["pnpm_config_package_import_method"] = "copy", "clone-or-copy"
	// This is for pnpm before 11, and only where it is used, since npm warns of it.
	if len(glob(dir, "pnpm-*.yaml"))+len(glob(dir, "*/pnpm-*.yaml")) > 0 {
		vars["npm_config_package_import_method"] = "clone-or-copy"
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
