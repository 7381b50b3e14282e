package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// Staged is a directory as git sees it.
type Staged struct {
	Tree string
	// Skipped are the changed files that were left out.
	Skipped []string
	// Ignored are files, and directories with a slash at the end.
	Ignored []string
	// Nested are the directories that have repositories of their own. Their files count like any others.
	Nested []string
}

// stage brings the index up to date with those changed files that include accepts. `git add` would not do:
// it runs git inside nested repositories, under whatever settings those have.
func (g Git) stage(ctx context.Context, format string, include func(path string) bool) (Staged, error) {
	var staged Staged
	for {
		entries, err := g.list(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all",
			"--ignored=matching", "--ignore-submodules=all")
		if err != nil {
			return staged, err
		}
		var nested, changed, deleted []string
		staged.Ignored = nil
		for _, entry := range entries {
			switch state, path := entry[1], entry[3:]; {
			case state == '!':
				staged.Ignored = append(staged.Ignored, path)
			case strings.HasSuffix(path, "/"):
				nested = append(nested, path)
			case state == 'D':
				deleted = append(deleted, path)
			case state != ' ':
				changed = append(changed, path)
			}
		}
		if len(nested) > 0 {
			if err := g.lookInto(ctx, format, nested, staged.Nested); err != nil {
				return staged, err
			}
			staged.Nested = append(staged.Nested, nested...)
			continue
		}
		changed = slices.DeleteFunc(changed, func(path string) bool {
			skip := !include(path)
			if skip {
				staged.Skipped = append(staged.Skipped, path)
			}
			return skip
		})
		if err = g.updateIndex(ctx, deleted, "--force-remove", "--stdin"); err == nil {
			err = g.updateIndex(ctx, changed, "--add", "--remove", "--replace", "--stdin")
		}
		if err == nil {
			staged.Tree, err = g.read(ctx, "write-tree")
		}
		return staged, err
	}
}

// lookInto makes git treat nested repositories as plain directories, by giving each an entry in the index.
// No file has that name, so the entry goes again as a deleted one.
func (g Git) lookInto(ctx context.Context, format string, dirs, tried []string) error {
	anyID := strings.Repeat("1", map[string]int{"sha1": 40, "sha256": 64}[format])
	var entries []string
	for _, dir := range dirs {
		if slices.Contains(tried, dir) {
			return fmt.Errorf("git cannot add the repository nested in %q; remove its .git", dir)
		}
		entries = append(entries, "100644 "+anyID+"\t"+dir+".troupe-placeholder")
	}
	return g.updateIndex(ctx, entries, "--add", "--replace", "--index-info")
}

func (g Git) updateIndex(ctx context.Context, records []string, options ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := g.feed(ctx, strings.Join(records, "\x00")+"\x00", append([]string{"update-index", "-z"}, options...)...)
	return err
}

// onCopyOf works on a copy, made in dir, of an index that need not exist. The caller must discard it.
func (g Git) onCopyOf(index, dir string) (_ Git, discard func(), _ error) {
	scratch, err := os.MkdirTemp(dir, "index")
	if err != nil {
		return g, nil, err
	}
	discard = func() { _ = os.RemoveAll(scratch) }
	if err := copyWithTime(index, scratch+"/index"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		discard()
		return g, nil, err
	}
	return g.withEnv("GIT_INDEX_FILE=" + scratch + "/index"), discard, nil
}

// copyWithTime keeps the time by which git knows which entries of an index it cannot trust.
func copyWithTime(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
