package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"troupe/internal/lazy"
)

// What the directory of a spare checkout holds. The repository has no record of one.
const (
	spareFiles    = "files"
	spareIndex    = "index"
	spareCommit   = "commit"
	spareSettings = "settings"
	// spareSubmodules is there if the commit has any, which are left empty.
	spareSubmodules = "submodules"
)

// ErrNoSpare means that a spare checkout would not have the files that a new one would.
var ErrNoSpare = errors.New("a spare checkout will not do")

// checkoutSetting matches the settings that decide which bytes a checkout has.
var checkoutSetting = lazy.Regexp(`^(core\.(autocrlf|eol|symlinks|attributesfile)(\n|$)|attr\.|filter\.|lfs\.(fetch|skip))`)

// CheckOutSpare writes a commit's files in dir, for a later worktree to adopt.
func (r *Repo) CheckOutSpare(ctx context.Context, dir, commit string) error {
	files := filepath.Join(dir, spareFiles)
	if err := os.MkdirAll(files, 0o700); err != nil {
		return err
	}
	g := r.confined.withConfig("core.fileMode=true").withEnv("GIT_INDEX_FILE="+filepath.Join(dir, spareIndex)).
		in(files, "--git-dir="+r.gitDir, "--work-tree="+files)
	settings, err := r.checkoutSettings(ctx, g)
	if err != nil {
		return err
	}
	if err := g.run(ctx, "read-tree", "-u", "--reset", commit); err != nil {
		return err
	}
	o, err := g.outline(ctx)
	if err == nil && len(o.submodules) > 0 {
		err = os.WriteFile(filepath.Join(dir, spareSubmodules), nil, 0o600)
	}
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, spareCommit), []byte(commit), 0o600), os.WriteFile(filepath.Join(dir, spareSettings), []byte(settings), 0o600))
}

// checkoutSettings is all outside a commit that decides its files. Of a filter other than LFS, that cannot be known.
func (r *Repo) checkoutSettings(ctx context.Context, g Git) (string, error) {
	entries, err := g.list(ctx, "config", "--list", "-z")
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(entry string) bool { return !checkoutSetting().MatchString(entry) })
	if r.sparse || slices.ContainsFunc(entries, func(entry string) bool {
		return strings.HasPrefix(entry, "filter.") && !strings.HasPrefix(entry, "filter.lfs.")
	}) {
		return "", ErrNoSpare
	}
	global := filepath.Join(cmp.Or(g.variable("XDG_CONFIG_HOME"), filepath.Join(g.variable("HOME"), ".config")), "git/attributes")
	if slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, "core.attributesfile") }) {
		if global, err = g.read(ctx, "config", "--path", "core.attributesFile"); err != nil || isRelative(global) {
			return "", cmp.Or(err, ErrNoSpare)
		}
	}
	for _, file := range []string{global, filepath.Join(r.Common, "info/attributes")} {
		attributes, _ := os.ReadFile(file) // git too goes on without it
		entries = append(entries, string(attributes))
	}
	return strings.Join(append(entries, g.variable("GIT_LFS_SKIP_SMUDGE")), "\x00"), nil
}

func (g Git) variable(name string) (value string) {
	for _, pair := range g.env {
		if rest, ok := strings.CutPrefix(pair, name+"="); ok {
			value = rest
		}
	}
	return value
}

// Adopt is Load for a worktree that has no files. It takes those of the spare checkout in dir, and writes only what differs.
// After an error the worktree may have some of them.
func (w *Worktree) Adopt(ctx context.Context, dir, commit string) (empty []string, _ error) {
	from, fromErr := os.ReadFile(filepath.Join(dir, spareCommit))
	then, thenErr := os.ReadFile(filepath.Join(dir, spareSettings))
	entries, entriesErr := os.ReadDir(filepath.Join(dir, spareFiles))
	now, err := w.repo.checkoutSettings(ctx, w.git)
	if err := cmp.Or(fromErr, thenErr, entriesErr, err); err != nil {
		return nil, err
	}
	var changes []string // the modes and ids of each, and then its path
	if string(from) != commit {
		changes, err = w.git.list(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", string(from), commit)
	}
	if err != nil || now != string(then) || slices.ContainsFunc(changes, decidesBytes) {
		return nil, cmp.Or(err, ErrNoSpare)
	}
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(dir, spareFiles, entry.Name()), filepath.Join(w.dir, entry.Name())); err != nil {
			return nil, err
		}
	}
	// Git would read again each file that is as new as the index, and nothing has touched these.
	index := filepath.Join(w.admin, "index")
	if err := errors.Join(copyWithTime(filepath.Join(dir, spareIndex), index), os.Chtimes(index, time.Time{}, time.Now())); err != nil {
		return nil, err
	}
	_, err = os.Stat(filepath.Join(dir, spareSubmodules))
	switch {
	case !errors.Is(err, os.ErrNotExist) || slices.ContainsFunc(changes, func(change string) bool { return strings.Contains(change, " "+gitlinkMode) }):
		return w.Load(ctx, commit)
	// A refresh is quicker, and fails unless each file is still as it was written.
	case len(changes) == 0 && w.git.run(ctx, "update-index", "--refresh") == nil:
		return nil, nil
	}
	return nil, w.git.run(ctx, "read-tree", "-u", "--reset", commit)
}

// decidesBytes is true of a file whose change would alter others, which git does not write again for that.
func decidesBytes(path string) bool {
	return strings.EqualFold(filepath.Base(path), ".gitattributes") || path == ".lfsconfig"
}

// IsLarge reports whether a worktree has so many files, about a thousand, that checking them out is worth doing ahead.
func (w *Worktree) IsLarge() bool {
	index, err := os.Stat(filepath.Join(w.admin, "index"))
	return err == nil && index.Size() > 80<<10
}

// Tracked lists the worktree's files, in any directory, whose names match a pattern.
func (w *Worktree) Tracked(ctx context.Context, pattern string) ([]string, error) {
	return w.git.list(ctx, "ls-files", "-z", "--", ":(glob)**/"+pattern)
}
