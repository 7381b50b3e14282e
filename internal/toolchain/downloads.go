package toolchain

import (
	"cmp"
	"path/filepath"
)

// A toolHome is a directory that a tool must write, and in which the user may
// have settings or large downloads that workers should go on using.
type toolHome struct {
	variable string
	place    string   // in the build cache
	standard string   // the user's, when they have not set the variable
	linked   []string // patterns of what workers read in the user's
	copied   []string // files that the tool rewrites
}

func toolHomes(user environ) []toolHome {
	return []toolHome{
		{"CARGO_HOME", "cargo", user.home(".cargo"), []string{"config*", "credentials*"}, nil},
		{"GRADLE_USER_HOME", "gradle", user.home(".gradle"), []string{"gradle.properties", "init.*"}, nil},
		{"COREPACK_HOME", "corepack", user.xdgCache("node/corepack"), []string{"v1/*/*"}, []string{"lastKnownGood.json"}},
		{"PLAYWRIGHT_BROWSERS_PATH", "playwright", user.systemCache("ms-playwright"), []string{"*-[0-9]*"}, nil},
		{"PUPPETEER_CACHE_DIR", "puppeteer", user.home(".cache/puppeteer"), []string{"*/*-[0-9]*"}, nil},
		{"CYPRESS_CACHE_FOLDER", "cypress", user.systemCache("Cypress"), []string{"[0-9]*"}, nil},
	}
}

func shareDownloads(cache buildCache, user environ, vars map[string]string) {
	for _, home := range toolHomes(user) {
		chosen := user[home.variable]
		if chosen != "" && !filepath.IsAbs(chosen) {
			continue // inside the project, as with Playwright's "0"
		}
		vars[home.variable] = cache.path(home.place)
		userDir := filepath.Clean(cmp.Or(chosen, home.standard))
		if !cache.canShare(userDir) {
			continue
		}
		for _, pattern := range home.linked {
			cache.mirror(userDir, home.place, pattern)
		}
		for _, name := range home.copied {
			cache.refresh(filepath.Join(userDir, name), filepath.Join(home.place, name))
		}
	}
}
