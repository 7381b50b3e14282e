package toolchain

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	goPath      = "go"
	goModCache  = goPath + "/pkg/mod"
	goDownloads = "cache/download" // within a module cache, laid out like a proxy
)

// shareGoModules lets workers build with modules that only the user's cache
// has. It leaves GOPRIVATE and its kin alone, so private paths stay private.
func shareGoModules(cache buildCache, user environ, vars map[string]string) {
	settings := readGoSettings(user)
	if settings.get("GOBIN") != "" {
		vars["GOBIN"] = cache.path(goPath + "/bin")
	}
	if settings.get("GOTMPDIR") != "" {
		vars["GOTMPDIR"] = cache.path(".")
	}
	downloads := filepath.Join(settings.modCache(), goDownloads)
	if !cache.canShare(downloads) {
		return
	}
	// Go asks no proxy for these modules, not even one on disk.
	unproxied := cmp.Or(settings.get("GONOPROXY"), settings.get("GOPRIVATE"))
	proxies := settings.proxy()
	first, _, _ := strings.Cut(strings.ReplaceAll(proxies, "|", ","), ",")
	switch strings.TrimSpace(first) {
	case "":
	case "off":
		vars["GOPROXY"] = fileProxy(downloads) + ",off"
	case "direct":
		unproxied = "*"
	default:
		// The user's cache comes second because its version lists are stale: in
		// front, it would answer @latest with an old version. The whole list
		// then follows, so that a proxy's refusal still stops the search.
		vars["GOPROXY"] = first + "|" + fileProxy(downloads) + "," + proxies
	}
	for pattern := range strings.SplitSeq(unproxied, ",") {
		if pattern = strings.TrimSuffix(pattern, "/"); pattern != "" {
			linkModules(cache, downloads, "", strings.Split(pattern, "/"))
		}
	}
}

func fileProxy(dir string) string {
	return strings.ReplaceAll((&url.URL{Scheme: "file", Path: dir}).String(), ",", "%2C")
}

// linkModules links the versions of each module below dir whose path goes on
// with the elements of pattern.
func linkModules(cache buildCache, downloads, dir string, pattern []string) {
	entries, _ := os.ReadDir(filepath.Join(downloads, dir))
	for _, entry := range entries {
		child := filepath.Join(dir, entry.Name())
		switch {
		case !entry.IsDir() || child == "sumdb":
		case len(pattern) > 0:
			if matched, _ := path.Match(pattern[0], unescapeModulePath(entry.Name())); matched {
				linkModules(cache, downloads, child, pattern[1:])
			}
		case entry.Name() == "@v":
			linkVersions(cache, filepath.Join(downloads, child), filepath.Join(goModCache, goDownloads, child))
		default:
			linkModules(cache, downloads, child, nil)
		}
	}
}

// linkVersions links only the files that Go replaces by renaming, so a link
// whose target has gone is harmless. Go hashes a linked zip anew.
func linkVersions(cache buildCache, userDir, place string) {
	present := make(map[string]bool)
	ours, _ := os.ReadDir(cache.path(place))
	for _, entry := range ours {
		present[entry.Name()] = true
	}
	theirs, _ := os.ReadDir(userDir)
	for _, entry := range theirs {
		name := entry.Name()
		if ext := filepath.Ext(name); !present[name] && (ext == ".info" || ext == ".mod" || ext == ".zip") {
			cache.link(filepath.Join(userDir, name), filepath.Join(place, name))
		}
	}
}

// unescapeModulePath undoes the module cache's spelling of "A" as "!a".
func unescapeModulePath(escaped string) string {
	parts := strings.Split(escaped, "!")
	for i, part := range parts {
		if i > 0 && part != "" {
			parts[i] = strings.ToUpper(part[:1]) + part[1:]
		}
	}
	return strings.Join(parts, "")
}
