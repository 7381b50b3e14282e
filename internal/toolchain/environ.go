package toolchain

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"
)

// environ is a set of variables: the client's, never those of this process.
type environ map[string]string

func parseEnviron(lines []string) environ {
	e := make(environ, len(lines))
	for _, line := range lines {
		if name, value, ok := strings.Cut(line, "="); ok {
			e[name] = value
		}
	}
	return e
}

func (e environ) home(name string) string { return filepath.Join(e["HOME"], name) }

// xdgCache is where tools that follow XDG on every system keep their caches.
func (e environ) xdgCache(name string) string {
	return filepath.Join(cmp.Or(e["XDG_CACHE_HOME"], e.home(".cache")), name)
}

func (e environ) systemCache(name string) string {
	if runtime.GOOS == "darwin" {
		return e.home("Library/Caches/" + name)
	}
	return e.xdgCache(name)
}

func (e environ) systemConfig(name string) string {
	if runtime.GOOS == "darwin" {
		return e.home("Library/Application Support/" + name)
	}
	return filepath.Join(cmp.Or(e["XDG_CONFIG_HOME"], e.home(".config")), name)
}
