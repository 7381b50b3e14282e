package toolchain

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"troupe/internal/lazy"
)

// A customCache is moved only when the user has pointed it at a directory of
// their own. Otherwise it follows another variable or stays in the project, and
// setting it would do harm: npm warns of pnpm's variables on every command, and
// Yarn would ignore a cache that is checked in.
type customCache struct {
	variable string
	place    string   // in the build cache
	files    []string // the user's settings
	setting  pattern  // the line in them that chooses a directory
	alias    string   // another variable that does
}

// pattern is compiled at its first use.
type pattern = func() *regexp.Regexp

var (
	pnpmStoreSetting = lazy.Regexp(`(?m)^[\s\x{FEFF}]*store-dir\s*=`)
	yarnCacheSetting = lazy.Regexp(`(?m)^[\s\x{FEFF}]*"?(--)?cache-folder\b`)
	cargoDirSetting  = lazy.Regexp(`(?m)^[\s\x{FEFF}]*(build\.)?target-dir\s*=`)
)

func customCaches(user environ, unshared string) []customCache {
	cargoHome := cmp.Or(user["CARGO_HOME"], user.home(".cargo"))
	cargoFiles := []string{filepath.Join(cargoHome, "config.toml"), filepath.Join(cargoHome, "config")}
	pnpmFiles := []string{
		cmp.Or(user["npm_config_userconfig"], user["NPM_CONFIG_USERCONFIG"], user.home(".npmrc")),
		filepath.Join(cmp.Or(user["XDG_CONFIG_HOME"], user.home(".config")), "pnpm/rc"),
		user.home("Library/Preferences/pnpm/rc"),
	}
	return []customCache{
		{"npm_config_store_dir", "pnpm/store", pnpmFiles, pnpmStoreSetting, "NPM_CONFIG_STORE_DIR"},
		{"YARN_CACHE_FOLDER", "yarn/cache", []string{user.home(".yarnrc")}, yarnCacheSetting, ""},
		// Cargo goes by file times, so in a shared directory it would take another worktree's build for this one's.
		{"CARGO_TARGET_DIR", filepath.Join(unshared, "cargo"), cargoFiles, cargoDirSetting, "CARGO_BUILD_TARGET_DIR"},
		{variable: "PYTHONPYCACHEPREFIX", place: "pycache"},
	}
}

func (c customCache) chosenBy(user environ) bool {
	if dir := cmp.Or(user[c.variable], user[c.alias]); dir != "" {
		return filepath.IsAbs(dir)
	}
	return slices.ContainsFunc(c.files, func(file string) bool { return mentions(file, c.setting) })
}

// mentions looks at the start of a file, which a worker may have made a pipe.
func mentions(path string, wanted pattern) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return wanted().Match(start)
}
