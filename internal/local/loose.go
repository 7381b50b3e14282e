package local

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/git"
	"troupe/internal/run"
)

// rebuildable names the dependencies and caches that a tool makes again. Directories such as dist and build
// are not here, since a worker may have been asked to put its result there.
var rebuildable = []string{
	"node_modules", "bower_components", ".pnpm-store", ".yarn", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache",
	".eslintcache", "*.tsbuildinfo", ".nyc_output", ".coverage",
	"__pycache__", "*.pyc", "*.egg-info", ".venv", ".tox", ".pytest_cache", ".mypy_cache", ".ruff_cache",
	".gradle", "*.class", "*.o", ".DS_Store",
}

// markerFiles, as paths from a directory, show that it is rebuildable under a name that source may have too.
var markerFiles = map[string][]string{
	"target": {"CACHEDIR.TAG", "../Cargo.toml", "../pom.xml", "../build.sbt"},
	"venv":   {"pyvenv.cfg"},
	"env":    {"pyvenv.cfg"},
}

func isRebuildable(path string) bool {
	name := filepath.Base(path)
	return slices.ContainsFunc(rebuildable, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // the patterns are valid
		return matched
	}) || slices.ContainsFunc(markerFiles[name], func(marker string) bool { return exists(filepath.Join(path, marker)) })
}

// stamp tells whether a file has changed since it was last looked at. Writing a small one again is no change.
func stamp(path string) string {
	const small = 4 << 20
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return "gone"
	case info.IsDir():
		return "directory"
	case info.Mode().IsRegular() && info.Size() <= small:
		if content, err := os.ReadFile(path); err == nil {
			return run.Digest(info.Mode().String(), string(content))
		}
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// looseFiles stamps what the staged tree lacks of dir, but for the ignored files that can be rebuilt.
func looseFiles(dir string, staged git.Staged) map[string]string {
	loose := map[string]string{}
	for _, path := range staged.Skipped {
		loose[path] = stamp(filepath.Join(dir, path))
	}
	walk := func(top string, counts func(path string, entry fs.DirEntry) bool) {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if entry == nil || path == dir {
				return nil
			}
			if err != nil || counts(path, entry) && !isRebuildable(path) { // what cannot be read may be work too
				loose[path[len(dir)+1:]] = stamp(path)
			}
			if entry.IsDir() && (entry.Name() == ".git" || isRebuildable(path)) {
				return filepath.SkipDir
			}
			return nil
		})
	}
	walk(dir, isNestedHistory)
	for _, top := range staged.Ignored {
		walk(filepath.Join(dir, top), func(_ string, entry fs.DirEntry) bool { return !entry.IsDir() })
	}
	return loose
}

// isNestedHistory is true of a .git directory, which git neither adds nor lists, unless `git init` is all that happened there.
func isNestedHistory(path string, entry fs.DirEntry) bool {
	if !entry.IsDir() || entry.Name() != ".git" {
		return false
	}
	branches, err := os.ReadDir(filepath.Join(path, "refs", "heads"))
	return err != nil || len(branches) > 0 || exists(filepath.Join(path, "packed-refs"))
}

// changedSince lists the files whose stamps differ from the earlier ones.
func changedSince(earlier, now map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(path string) bool { return earlier[path] == now[path] })
}

func none(string) bool { return false }
