package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A customCache is moved only when the user has pointed it at a directory of
// their own. Otherwise it follows another variable or stays in the project, and
// setting it would do harm: npm warns of pnpm's variables on every command, and
// Yarn would ignore a cache that is checked in.
type customCache struct {
	variable string
	place    string         // in the build cache
	files    []string       // the user's settings
	setting  *regexp.Regexp // the line in them that chooses a directory
}

var (
	pnpmStoreSetting = regexp.MustCompile(`(?m)^[\s\x{FEFF}]*store-dir\s*=`)
	yarnCacheSetting = regexp.MustCompile(`(?m)^[\s\x{FEFF}]*"?(--)?cache-folder\b`)
)

func customCaches(user environ) []customCache {
	pnpmFiles := []string{
		cmp.Or(user["npm_config_userconfig"], user["NPM_CONFIG_USERCONFIG"], user.home(".npmrc")),
		filepath.Join(cmp.Or(user["XDG_CONFIG_HOME"], user.home(".config")), "pnpm/rc"),
		user.home("Library/Preferences/pnpm/rc"),
	}
	return []customCache{
		{"npm_config_store_dir", "pnpm/store", pnpmFiles, pnpmStoreSetting},
		{"YARN_CACHE_FOLDER", "yarn/cache", []string{user.home(".yarnrc")}, yarnCacheSetting},
		{variable: "CARGO_TARGET_DIR", place: "cargo-target"},
		{variable: "PYTHONPYCACHEPREFIX", place: "pycache"},
	}
}

func (c customCache) chosenBy(user environ) bool {
	if dir := cmp.Or(user[c.variable], user[strings.ToUpper(c.variable)]); dir != "" {
		return filepath.IsAbs(dir)
	}
	return slices.ContainsFunc(c.files, func(file string) bool {
		data, err := os.ReadFile(file)
		return err == nil && c.setting.Match(data)
	})
}
