package toolchain

import (
	"cmp"
	"path/filepath"
	"strings"
)

// A toolHome is a directory that a tool must write, and in which the user may
// have settings or large downloads that workers should go on using.
type toolHome struct {
	variable string
	place    string   // in the build cache
	standard string   // the user's, when they have not set the variable
	linked   []string // patterns of the user's downloads
	copied   []string // files that the tool rewrites
	// A tool that reads settings from its home gets one for each working directory, so that no worker configures another's builds.
	settings []string // patterns of the user's
	shared   []string // what those homes have in common; a directory ends in a slash
}

// homesPlace has the homes of one working directory.
const homesPlace = "homes"

func toolHomes(user environ) []toolHome {
	return []toolHome{
		{
			variable: "CARGO_HOME", place: "cargo", standard: user.home(".cargo"), settings: []string{"config*", "credentials*"},
			shared: []string{"registry/cache/", "registry/index/", "git/db/", "bin/", ".crates.toml", ".crates2.json", ".package-cache", ".package-cache-mutate"},
		},
		{
			variable: "GRADLE_USER_HOME", place: "gradle", standard: user.home(".gradle"), settings: []string{"gradle.properties", "init.*"},
			linked: []string{"wrapper/dists/*/*/gradle-*[0-9]", "wrapper/dists/*/*/*.ok"}, shared: []string{"caches/", "wrapper/", "jdks/", "native/"},
		},
		{variable: "COREPACK_HOME", place: "corepack", standard: user.xdgCache("node/corepack"), linked: []string{"v1/*/*"}, copied: []string{"lastKnownGood.json"}},
		{variable: "PLAYWRIGHT_BROWSERS_PATH", place: "playwright", standard: user.systemCache("ms-playwright"), linked: []string{"*-[0-9]*"}},
		{variable: "PUPPETEER_CACHE_DIR", place: "puppeteer", standard: user.home(".cache/puppeteer"), linked: []string{"*/*-[0-9]*"}},
		{variable: "CYPRESS_CACHE_FOLDER", place: "cypress", standard: user.systemCache("Cypress"), linked: []string{"[0-9]*"}},
	}
}

func shareDownloads(cache buildCache, unshared string, user environ, vars map[string]string) {
	for _, home := range toolHomes(user) {
		chosen := user[home.variable]
		if chosen != "" && !filepath.IsAbs(chosen) {
			continue // inside the project, as with Playwright's "0"
		}
		own := home.in(cache, unshared)
		vars[home.variable] = cache.path(own)
		userDir := filepath.Clean(cmp.Or(chosen, home.standard))
		if !cache.canShare(userDir) {
			continue
		}
		for _, pattern := range home.settings {
			cache.mirror(userDir, own, pattern)
		}
		for _, pattern := range home.linked {
			cache.mirror(userDir, home.place, pattern)
		}
		for _, name := range home.copied {
			cache.refresh(filepath.Join(userDir, name), filepath.Join(home.place, name))
		}
	}
}

// in makes the tool's home for a working directory, and returns its place.
func (h toolHome) in(cache buildCache, unshared string) string {
	if len(h.settings) == 0 {
		return h.place
	}
	own := filepath.Join(unshared, homesPlace, h.place)
	for _, name := range h.shared {
		common := filepath.Join(h.place, name)
		if strings.HasSuffix(name, "/") && cache.root.MkdirAll(common, 0o700) != nil {
			continue
		}
		cache.link(cache.path(common), filepath.Join(own, name))
	}
	return own
}
