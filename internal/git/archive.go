package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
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

// Snapshot is a directory's files.
type Snapshot struct {
	Staged
	// Index is the tree of the index, if that was asked for and has one.
	Index string
	// Submodules are those that the index has. Nested are the other directories that have a .git, but for ignored ones.
	Submodules, Nested []string
}

// Prepare creates the archive, or makes it follow the checkout, and returns its object format. exclude has the lines for git
// to ignore where the directory is no checkout. held is a further directory of objects, as a path from the archive.
func (a Archive) Prepare(ctx context.Context, exclude, held string) (format string, _ error) {
	where, err := a.checkout.locate(ctx, a.root)
	if errors.Is(err, ErrNoRepository) {
		where, err = layout{format: "sha1"}, nil
	}
	if err != nil {
		return "", err
	}
	return where.format, a.create(where, exclude, held)
}

// Source says what a snapshot starts from.
type Source struct {
	// Index is a file, or empty if there is none.
	Index, Format string
	Outline       Outline
	WithIndex     bool
	// IndexTree is the tree of Index, if that is known. It only saves time.
	IndexTree string
}

// Take stores the directory as it is: byte for byte, and but for what git ignores or include refuses. It needs nothing of .git.
func (a Archive) Take(ctx context.Context, from Source, include func(path string) bool) (s Snapshot, _ error) {
	g, discard, err := a.onCopyOf(from.Index, a.dir)
	if err != nil {
		return s, err
	}
	defer discard()
	if from.Index != "" {
		if err := g.unhideAmong(ctx, from.Outline.flagged); err != nil {
			return s, err
		}
		s.Submodules = from.Outline.submodules
		for _, dir := range from.Outline.dirs { // git says nothing of a .git in one of these
			if unix.Access(a.root+"/"+dir+"/.git", unix.F_OK) == nil {
				s.Nested = append(s.Nested, dir)
			}
		}
		if from.WithIndex {
			s.Index, _ = g.writeTree(ctx) // an index with conflicts has no tree, and its files are what counts
		}
	}
	status, err := a.statusFrom(ctx, g, cmp.Or(s.Index, from.IndexTree), from.Format)
	if err != nil {
		return s, err
	}
	for _, path := range status.deleted {
		if filepath.Base(path) == placeholder {
			s.Nested = append(s.Nested, filepath.Dir(path))
		}
	}
	s.Staged, err = g.add(ctx, a.dir, status, include)
	return s, err
}

// archiveHead is the branch that an archive's HEAD names. It exists only during a snapshot.
const archiveHead = "refs/heads/none"

// statusFrom points HEAD at the index's tree, or git would list every file as added.
func (a Archive) statusFrom(ctx context.Context, g Git, tree, format string) (status, error) {
	head := filepath.Join(a.dir, archiveHead)
	if tree != "" && a.Mark(archiveHead, tree) == nil {
		if s, err := g.statusWithNested(ctx, format); err == nil { // the tree may have gone with the checkout's objects
			return s, os.RemoveAll(head)
		}
	}
	if err := os.RemoveAll(head); err != nil {
		return status{}, err
	}
	return g.statusWithNested(ctx, format)
}

// Outline is what a snapshot must know of an index. It holds for as long as that is the same.
type Outline struct{ flagged, submodules, dirs []string }

// Outline reads an index file.
func (a Archive) Outline(ctx context.Context, index string) (Outline, error) {
	return a.withEnv("GIT_INDEX_FILE=" + index).outline(ctx)
}

func (g Git) outline(ctx context.Context) (o Outline, _ error) {
	entries, err := g.read(ctx, "ls-files", "-v", "--stage", "-z")
	if err != nil {
		return o, err
	}
	seen := map[string]bool{}
	for entry := range strings.SplitSeq(entries, "\x00") {
		_, path, found := strings.Cut(entry, "\t")
		if !found {
			continue
		}
		// The paths are cloned, so that the whole listing need not stay in memory.
		if entry[0] == 'h' || entry[0] == 'S' || entry[0] == 's' {
			o.flagged = append(o.flagged, strings.Clone(path))
		}
		if strings.HasPrefix(entry[2:], gitlinkMode) {
			o.submodules = append(o.submodules, strings.Clone(path))
		}
		for end := strings.LastIndexByte(path, '/'); end > 0 && !seen[path[:end]]; end = strings.LastIndexByte(path[:end], '/') {
			seen[path[:end]], o.dirs = true, append(o.dirs, strings.Clone(path[:end]))
		}
	}
	return o, nil
}

var creating sync.Mutex

// create writes the few files that `git init` would, and those that must follow the checkout's.
func (a Archive) create(where layout, exclude, held string) error {
	files := map[string]string{
		"HEAD":            "ref: " + archiveHead + "\n",
		"config":          "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = " + where.format + "\n",
		"info/attributes": "* -text -filter -ident -working-tree-encoding\n",
		"info/exclude":    exclude,
	}
	if where.Common != "" {
		own, _ := os.ReadFile(filepath.Join(where.Common, "info", "exclude")) // it is optional
		files["info/exclude"], files["objects/info/alternates"] = string(own), filepath.Join(where.Common, "objects")+"\n../"+held+"\n"
	}
	for _, dir := range []string{"refs", "info", "objects/info", "objects/pack", held} {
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
		if _, err := os.Lstat(filepath.Join(a.dir, name)); err == nil {
			continue
		}
		content, err := os.ReadFile(filepath.Join(where.gitDir, name))
		if err == nil {
			err = replaceFile(filepath.Join(a.dir, name), string(content))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// unhideAmong clears the flags with which users keep their changes to a tracked file out of git's sight.
func (g Git) unhideAmong(ctx context.Context, flagged []string) error {
	var hidden []string
	for _, path := range flagged {
		if _, err := os.Lstat(filepath.Join(g.dir, path)); err == nil {
			hidden = append(hidden, path)
		}
	}
	return errors.Join(
		g.updateIndex(ctx, hidden, "--no-assume-unchanged", "--stdin"), g.updateIndex(ctx, hidden, "--no-skip-worktree", "--stdin"))
}

// Own copies in what only the checkout's index refers to, which the user's `git gc` would remove in time.
func (a Archive) Own(ctx context.Context, index string) error {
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
