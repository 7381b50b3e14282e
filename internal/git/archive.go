package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Archive is a repository of troupe's own for snapshots of a directory, which need not be a checkout.
// It borrows the checkout's objects and none of its settings, since a worker there can write those.
type Archive struct {
	Git
	checkout  Git
	dir, root string
}

// Archive is the archive in dir of the directory root. The first snapshot creates it.
func (g Git) Archive(dir, root string) Archive {
	return Archive{Git: g.forOwnIndex().in(root, "--git-dir="+dir, "--work-tree="+root), checkout: g, dir: dir, root: root}
}

// Snapshot is a directory's files, and its index if it has one and that was asked for.
type Snapshot struct {
	Staged
	Index string
}

// Take stores the directory as it is: byte for byte, and but for what git ignores or include refuses.
// exclude has more lines for git to ignore, where the directory is no checkout.
func (a Archive) Take(ctx context.Context, withIndex bool, exclude string, include func(path string) bool) (Snapshot, error) {
	where, err := a.checkout.locate(ctx, a.root)
	if errors.Is(err, ErrNoRepository) {
		where, err = layout{format: "sha1"}, nil
	}
	if err == nil {
		err = a.create(where, exclude)
	}
	if err != nil {
		return Snapshot{}, err
	}
	index := ""
	if where.gitDir != "" {
		index = filepath.Join(where.gitDir, "index")
	}
	g, discard, err := a.onCopyOf(index, a.dir)
	if err != nil {
		return Snapshot{}, err
	}
	defer discard()
	var s Snapshot
	if index != "" {
		if err := g.unhide(ctx); err != nil {
			return s, err
		}
		if withIndex {
			s.Index, _ = g.writeTree(ctx) // an index with conflicts has no tree, and its files are what counts
		}
	}
	if s.Staged, err = g.stage(ctx, where.format, a.dir, include); err != nil || s.Index == "" {
		return s, err
	}
	return s, a.own(ctx, s.Index)
}

var creating sync.Mutex

// create writes the few files that `git init` would, and those that must follow the checkout's.
func (a Archive) create(where layout, exclude string) error {
	files := map[string]string{
		"HEAD":            "ref: refs/heads/none\n",
		"config":          "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = " + where.format + "\n",
		"info/attributes": "* -text -filter -ident -working-tree-encoding\n",
		"info/exclude":    exclude,
	}
	if where.Common != "" {
		own, _ := os.ReadFile(filepath.Join(where.Common, "info", "exclude")) // it is optional
		files["info/exclude"], files["objects/info/alternates"] = string(own), filepath.Join(where.Common, "objects")+"\n"
	}
	for _, dir := range []string{"refs", "info", "objects/info", "objects/pack"} {
		if err := os.MkdirAll(filepath.Join(a.dir, dir), 0o700); err != nil {
			return err
		}
	}
	creating.Lock()
	defer creating.Unlock()
	for name, content := range files {
		path := filepath.Join(a.dir, name)
		if old, err := os.ReadFile(path); err == nil && string(old) == content {
			continue
		}
		if err := replaceFile(path, content); err != nil {
			return err
		}
	}
	if where.gitDir == "" {
		return nil
	}
	shared, _ := fs.Glob(os.DirFS(where.gitDir), "sharedindex.*") // the rest of a split index
	for _, name := range shared {
		if err := os.Symlink(filepath.Join(where.gitDir, name), filepath.Join(a.dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// unhide clears the flags with which users keep their changes to a tracked file out of git's sight.
func (g Git) unhide(ctx context.Context) error {
	entries, err := g.list(ctx, "ls-files", "-v", "-z")
	var hidden []string
	for _, entry := range entries {
		if strings.ContainsRune("hSs", rune(entry[0])) {
			if _, err := os.Lstat(filepath.Join(g.dir, entry[2:])); err == nil {
				hidden = append(hidden, entry[2:])
			}
		}
	}
	return errors.Join(err,
		g.updateIndex(ctx, hidden, "--no-assume-unchanged", "--stdin"), g.updateIndex(ctx, hidden, "--no-skip-worktree", "--stdin"))
}

// own copies in what only the checkout's index refers to, which the user's `git gc` would remove in time.
func (a Archive) own(ctx context.Context, index string) error {
	head, err := a.checkout.in(a.root).Resolve(ctx, "HEAD^{tree}")
	if err != nil || head == index {
		return err
	}
	wanted := index + "\n"
	if head != "" {
		wanted += "^" + head + "\n"
	}
	_, err = a.feed(ctx, wanted, "pack-objects", "--quiet", "--revs", "--missing=allow-any", filepath.Join(a.dir, "objects", "pack", "pack"))
	return err
}
