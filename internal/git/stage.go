package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Staged is a directory as git sees it.
type Staged struct {
	Tree string
	// Skipped are the changed files that were left out, and Refused those of them that git would not take.
	Skipped []string
	Refused map[string]Refusal
	// Ignored are files, and directories with a slash at the end.
	Ignored []string
	// HasSubmodules is set unless a worktree's index is known to have none.
	HasSubmodules bool
}

const placeholder = ".troupe-placeholder"

// statusWithNested counts the files of nested repositories like any others. Those that git will not look into stay in nested.
func (g Git) statusWithNested(ctx context.Context, format string) (status, error) {
	var tried []string
	for {
		status, err := g.status(ctx, format)
		untried := slices.DeleteFunc(slices.Clone(status.nested), func(dir string) bool { return slices.Contains(tried, dir) })
		if err != nil || len(untried) == 0 {
			return status, err
		}
		if err := g.lookInto(ctx, format, untried); err != nil {
			return status, err
		}
		tried = append(tried, untried...)
	}
}

// add brings the index up to date with those changed files that include accepts.
// It is not `git add`, which runs git inside nested repositories, under whatever settings those have.
func (g Git) add(ctx context.Context, gitDir string, status status, include func(path string) bool) (staged Staged, err error) {
	staged.Ignored, staged.Refused = status.ignored, map[string]Refusal{}
	skip := func(path string) bool {
		skipped := filepath.Base(path) != placeholder && !include(path)
		if skipped {
			staged.Skipped = append(staged.Skipped, path)
		}
		return skipped
	}
	if err := g.updateIndex(ctx, slices.DeleteFunc(status.deleted, skip), "--force-remove", "--stdin"); err != nil {
		return staged, err
	}
	if err := g.addFiles(ctx, gitDir, slices.DeleteFunc(status.changed, skip), staged.Refused); err != nil {
		return staged, err
	}
	for _, dir := range status.nested {
		staged.Refused[dir] = InvalidPath
	}
	staged.Skipped = append(staged.Skipped, slices.Sorted(maps.Keys(staged.Refused))...)
	staged.Tree, err = g.writeTree(ctx)
	return staged, err
}

// writeTree does not mind the blobs that a partial clone has yet to fetch.
func (g Git) writeTree(ctx context.Context) (string, error) {
	return g.read(ctx, "write-tree", "--missing-ok")
}

// lookInto makes git treat nested repositories as plain directories, by giving each an entry in the index.
// No file has that name, so the entry goes again as a deleted one.
func (g Git) lookInto(ctx context.Context, format string, dirs []string) error {
	anyID := strings.Repeat("1", 2*newHash(format).Size())
	var entries []string
	for _, dir := range dirs {
		entries = append(entries, "100644 "+anyID+"\t"+dir+placeholder)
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
