package local

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// These are for files that git does not ignore, and so are narrower than rebuildable: a project may well commit .yarn/patches.
var (
	cacheDirs = []string{
		".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".nyc_output", ".gradle", ".terraform",
		"__pycache__", "*.egg-info", ".tox", ".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis",
	}
	cacheFiles = []string{".eslintcache", "*.tsbuildinfo", ".coverage", ".DS_Store"}
	// A test may have any of these as its data.
	packageDirs   = []string{"node_modules", "bower_components", ".venv", "site-packages", "__pypackages__", "*.dist-info"}
	compiledFiles = []string{"*.pyc", "*.class", "*.o"}
)

// toolMarkers are files by which a tool's own directory is known, under the name that is the key, or under any.
var toolMarkers = map[string][]string{
	"":             {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"},
	"node_modules": {".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"},
	"vendor":       {"modules.txt", "autoload.php"},
	"target":       markerFiles["target"],
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // the patterns are valid
		return matched
	})
}

// holdsDependencies is true of a directory, under root, that a package manager or a build has made.
func holdsDependencies(root, dir string) bool {
	name := filepath.Base(dir)
	return matchesAny(cacheDirs, name) || matchesAny(packageDirs, name) && !isFixture(dir) ||
		!isFixture(dir) && hasPythonPackages(filepath.Join(root, dir)) ||
		slices.ContainsFunc(slices.Concat(toolMarkers[""], toolMarkers[name]), func(marker string) bool {
			_, err := os.Lstat(filepath.Join(root, dir, marker))
			return err == nil
		})
}

// hasPythonPackages is true of a directory that `pip install --target` has filled.
func hasPythonPackages(dir string) bool {
	entries, _ := os.ReadDir(dir) // git reports one that cannot be read
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.IsDir() && filepath.Ext(entry.Name()) == ".dist-info" })
}

// isDependencyFile is true of a cache or a compiled file, and of a link that stands for a directory of packages.
func isDependencyFile(path string, mode fs.FileMode) bool {
	name := filepath.Base(path)
	return matchesAny(cacheFiles, name) ||
		!isFixture(path) && (matchesAny(compiledFiles, name) || mode&fs.ModeSymlink != 0 && matchesAny(packageDirs, name))
}
