package local

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/secrets"
)

// rebuildable names the dependencies and caches that a tool makes again. Directories such as dist and build
// are not here by name, since a worker may have been asked to put its result there.
var rebuildable = []string{
	"node_modules", "bower_components", ".pnpm-store", ".yarn", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache",
	".eslintcache", "*.tsbuildinfo", ".nyc_output", ".coverage",
	"__pycache__", "*.pyc", "*.egg-info", ".venv", ".tox", ".pytest_cache", ".mypy_cache", ".ruff_cache",
	".gradle", "*.class", "*.o", ".DS_Store",
}

// lockFiles are made again too, but perhaps with other versions, so a snapshot keeps them.
var lockFiles = []string{
	"Cargo.lock", "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "uv.lock", "poetry.lock", "Gemfile.lock", "composer.lock",
}

// markerFiles, as paths from a directory, show that it is rebuildable under a name that source may have too.
var markerFiles = map[string][]string{
	"target": {"CACHEDIR.TAG", "../Cargo.toml", "../pom.xml", "../build.sbt"},
	"build":  {"../build.gradle", "../build.gradle.kts", "../settings.gradle", "../settings.gradle.kts"},
	"venv":   {"pyvenv.cfg"},
	"env":    {"pyvenv.cfg"},
}

func isRebuildable(path string) bool {
	return slices.Contains(lockFiles, filepath.Base(path)) || needsNoSnapshot(path)
}

func needsNoSnapshot(path string) bool {
	name := filepath.Base(path)
	return matchesAny(rebuildable, name) ||
		slices.ContainsFunc(markerFiles[name], func(marker string) bool { return exists(filepath.Join(path, marker)) })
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
// strays has the reason for those that git will not take, or does not see.
func looseFiles(dir string, staged git.Staged) (loose map[string]string, strays map[string]reason) {
	loose, strays = map[string]string{}, map[string]reason{}
	for _, path := range staged.Skipped {
		loose[path] = stamp(filepath.Join(dir, path))
	}
	for path, refusal := range staged.Refused {
		strays[path] = reason(refusal)
	}
	ignored := map[string]bool{}
	for _, path := range staged.Ignored {
		ignored[strings.TrimSuffix(path, "/")] = true
	}
	var walk func(parent string, inIgnored bool)
	walk = func(parent string, inIgnored bool) {
		entries, err := os.ReadDir(filepath.Join(dir, parent))
		if err == nil {
			_, err = os.Lstat(filepath.Join(dir, parent) + "/.") // a directory may let itself be listed, and not entered
		}
		switch {
		case parent == "":
		case err != nil: // what cannot be read may be work too
			loose[parent], strays[parent] = stamp(filepath.Join(dir, parent)), reason(git.Unreadable)
			return
		case len(entries) == 0 && !inIgnored:
			loose[parent], strays[parent] = stamp(filepath.Join(dir, parent)), emptyDir
		}
		for _, entry := range entries {
			path := strings.TrimPrefix(parent+"/"+entry.Name(), "/")
			isIgnored := inIgnored || ignored[path]
			if entry.Type().IsRegular() && !isIgnored && entry.Name() != ".git" {
				continue // git has it, like nearly all
			}
			switch whole := filepath.Join(dir, path); {
			case path == ".git" || path == asideDir+"/.gitignore" || (isIgnored || entry.IsDir()) && isRebuildable(whole):
			case entry.Name() == ".git" && entry.IsDir():
				if hasHistory(whole) {
					loose[path] = stamp(whole)
				}
			case entry.IsDir():
				walk(path, isIgnored)
			case isIgnored:
				loose[path] = stamp(whole)
			case entry.Type()&^fs.ModeSymlink != 0:
				loose[path], strays[path] = stamp(whole), reason(git.SpecialFile)
			case entry.Name() == ".git" && !isGitPointer(whole):
				loose[path], strays[path] = stamp(whole), reason(git.InvalidPath)
			}
		}
	}
	walk("", false)
	return loose, strays
}

// isGitPointer is true of the .git file of a submodule or a worktree.
func isGitPointer(path string) bool {
	return bytes.HasPrefix(secrets.ReadStart(path, 16), []byte("gitdir: "))
}

// hasHistory is true of a .git directory, which git neither adds nor lists, unless `git init` is all that happened there.
func hasHistory(path string) bool {
	branches, err := os.ReadDir(filepath.Join(path, "refs", "heads"))
	return err != nil || len(branches) > 0 || exists(filepath.Join(path, "packed-refs"))
}

// changedSince lists the files whose stamps differ from the earlier ones.
func changedSince(earlier, now map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(now)), func(path string) bool { return earlier[path] == now[path] })
}

func none(string) bool { return false }
