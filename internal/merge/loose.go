package merge

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/git"
)

// rebuildable names the dependencies and caches that a tool makes again. Directories such as dist and build
// are not here, since a worker may have been asked to put its result there.
var rebuildable = []string{
	"node_modules", "bower_components", ".pnpm-store", ".yarn", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache",
	".eslintcache", "*.tsbuildinfo", ".nyc_output", ".coverage", ".cache",
	"__pycache__", "*.pyc", "*.egg-info", ".venv", "venv", ".tox", ".pytest_cache", ".mypy_cache", ".ruff_cache",
	"target", ".gradle", "*.class", "*.o", ".DS_Store",
}

func isRebuildable(name string) bool {
	return slices.ContainsFunc(rebuildable, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // the patterns are valid
		return matched
	})
}

// stamp tells whether a file has been written since it was last looked at.
func stamp(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return "gone"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// looseFiles stamps the files in dir that the staged tree lacks, but for the ignored ones that can be rebuilt.
func looseFiles(dir string, staged git.Staged) map[string]string {
	loose := map[string]string{}
	for _, path := range staged.Skipped {
		loose[path] = stamp(filepath.Join(dir, path))
	}
	for _, top := range staged.Ignored {
		_ = filepath.WalkDir(filepath.Join(dir, top), func(path string, entry fs.DirEntry, err error) error {
			switch skip := isRebuildable(filepath.Base(path)); {
			case skip && entry != nil && entry.IsDir():
				return filepath.SkipDir
			case !skip && (err != nil || !entry.IsDir()): // what cannot be read may be work too
				loose[path[len(dir)+1:]] = stamp(path)
			}
			return nil
		})
	}
	return loose
}

// changedSince lists the files whose stamps differ from the earlier ones.
func changedSince(earlier, now map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(path string) bool { return earlier[path] == now[path] })
}

func none(string) bool { return false }
