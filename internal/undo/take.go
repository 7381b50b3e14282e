package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"troupe/internal/git"
	"troupe/internal/run"
)

// A snapshot holds up a worker's first tool call, so it leaves out, and names, what is beyond these.
// The files that git sees and the loose ones each have their own count of bytes.
const (
	maxFile  = 100 << 20
	maxBytes = 1 << 30
	maxFiles = 50_000
	// maxLoose counts files and directories. Each is looked at in every snapshot.
	maxLoose = 20_000
)

// Keeper takes the snapshots of one archive, one at a time. It remembers what it has stored, so that a further one is quick.
type Keeper struct {
	// Dir is the archive of the directory Root. Earlier is that of an earlier day, or empty. The two share what is the same.
	Dir, Root, Earlier string

	format string
	// known are the files of the last snapshot whose stamps can be trusted, and seen those of this one.
	known, seen map[string]File
	kept        map[string]bool
	objects     objectKeeper
	// outline is that of the index whose id is outlined.
	outline  git.Outline
	outlined string
}

// Request says how to take a snapshot.
type Request struct {
	Git git.Git
	// Since is the state at the run's start, if this is a later one. That decides what git tracks and ignores, whatever has become of .git.
	Since *State
	// Within, if set, is the only directory whose loose files are kept. Private is one that never is. Both are paths from the root.
	Within, Private string
	// Rebuildable reports whether a tool makes a path again. Exclude names the same for git, where the directory is no checkout.
	Rebuildable func(path string) bool
	Exclude     string
}

// Kind is the same for two requests to which one snapshot would be the answer.
func (req Request) Kind() string {
	s := req.Since
	if s == nil {
		return req.Within
	}
	return run.Digest(req.Within, s.Start.ID, fmt.Sprint(s.Ignored, s.Skipped, s.Rebuildable, s.TooLarge, s.Copies, s.Output, s.GitDirs(), s.ignoredBySize()))
}

// knownFile, in an archive, is the Keeper's memory for the next daemon and the next day.
const knownFile = "known"

// Take stores the directory as it is.
func (k *Keeper) Take(ctx context.Context, req Request) (*State, error) {
	s := &State{Taken: time.Now(), Permissions: map[string]fs.FileMode{}, Loose: map[string]File{}, Repositories: map[string]*Repository{}}
	if err := k.prepare(ctx, req, s); err != nil {
		return nil, err
	}
	archive := req.Git.Archive(k.Dir, k.Root)
	own, err := k.addCheckout(ctx, req.Git, s, k.Root)
	if err != nil {
		return nil, err
	}
	if req.Since != nil {
		s.Start = req.Since.Start
	} else if own != nil {
		s.Start = own.Files[own.own("index")]
	}

	early := make(chan struct{})
	go func(dirs []string) { // while git reads the files
		defer close(early)
		for _, common := range dirs {
			k.objects.hold(ctx, common)
		}
	}(slices.Collect(maps.Keys(s.Repositories)))
	nested, err := k.addFilesButCopies(ctx, req, archive, s)
	<-early
	if err != nil {
		return nil, err
	}
	if err := k.addNested(ctx, req, s, nested); err != nil {
		return nil, err
	}
	for common, repository := range s.Repositories {
		// Again, since git stores no object in the archive that has meanwhile come into the checkout.
		repository.Held = k.objects.hold(ctx, common)
	}
	if own != nil && !own.Held && s.Index != "" {
		err = archive.Own(ctx, s.Index)
	}
	return s, cmp.Or(context.Cause(ctx), err, k.remember())
}

func (k *Keeper) prepare(ctx context.Context, req Request, s *State) (err error) {
	if req.Since != nil {
		s.Format = req.Since.Format
	} else {
		_, common := git.Dirs(k.Root)
		if s.Format, err = req.Git.Archive(k.Dir, k.Root).Prepare(ctx, req.Exclude, heldDir(common, "objects")); err != nil {
			return err
		}
	}
	err = os.Mkdir(filepath.Join(k.Dir, keptDir), 0o700)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if isNew := err == nil; isNew || k.format != s.Format {
		k.format, k.known, k.kept = s.Format, nil, map[string]bool{}
		k.objects.reset(k.Dir, k.Earlier)
		for _, dir := range []string{k.Earlier, k.Dir} {
			if stored, _ := Load(filepath.Join(dir, knownFile)); dir != "" && stored != nil && stored.Format == s.Format { // it only saves time
				k.known = stored.Loose
			}
		}
	}
	k.seen = map[string]File{}
	return nil
}

func (k *Keeper) remember() error {
	same := maps.Equal(k.known, k.seen)
	k.known = k.seen
	if path := filepath.Join(k.Dir, knownFile); !same || !look(path).Exists {
		return (&State{Format: k.format, Loose: k.known}).Save(path)
	}
	return nil
}

// addFilesButCopies keeps copies of ignored files out of the tree. A first snapshot knows the ignored files only
// once it has a tree, so in the rare case that this has a copy it is made again.
func (k *Keeper) addFilesButCopies(ctx context.Context, req Request, archive git.Archive, s *State) ([]string, error) {
	if req.Since != nil {
		return k.addFiles(ctx, req, archive, s, req.Since.ignoredBySize())
	}
	blank := *s
	blank.Permissions, blank.Loose = map[string]fs.FileMode{}, maps.Clone(s.Loose)
	nested, err := k.addFiles(ctx, req, archive, s, nil)
	if secrets := s.ignoredBySize(); err == nil && len(secrets) > 0 {
		for path := range s.Permissions {
			if whole := filepath.Join(k.Root, path); secrets.has(whole, look(whole), s.Format) {
				*s = blank
				return k.addFiles(ctx, req, archive, s, secrets)
			}
		}
	}
	return nested, err
}

// addFiles adds the tree and the loose files, and returns the directories that have a .git.
func (k *Keeper) addFiles(ctx context.Context, req Request, archive git.Archive, s *State, secrets idsBySize) (nested []string, err error) {
	from := git.Source{Format: s.Format, WithIndex: req.Since == nil}
	if s.Start.ID != "" {
		from.Index = k.keptPath(s.Start.ID)
		if k.outlined != s.Start.ID {
			k.outlined = ""
			if k.outline, err = archive.Outline(ctx, from.Index); err != nil {
				return nil, err
			}
		}
		k.outlined, from.Outline = s.Start.ID, k.outline
	}
	since := cmp.Or(req.Since, &State{})
	from.IndexTree = since.Index
	ignored, copies := setOf(since.Ignored), setOf(since.Copies)
	var snapshot git.Snapshot
	// Another worker in the directory may delete a file while git reads it.
	for range 3 {
		files, bytes := 0, int64(0)
		snapshot, err = archive.Take(ctx, from, func(path string) bool {
			whole := filepath.Join(k.Root, path)
			f := look(whole)
			size := f.Stamp.Size
			switch {
			case !f.Exists || f.Mode.IsDir():
				return true
			case under(ignored, path):
				return false // what was ignored stays out of every diff, under any rule and any name
			case copies[path] || secrets.has(whole, f, s.Format):
				copies[path] = true
				return false
			case size > maxFile || bytes+size > maxBytes || files >= maxFiles || f.Mode.IsRegular() && unix.Access(whole, unix.R_OK) != nil:
				return false
			}
			files, bytes, s.Permissions[path] = files+1, bytes+size, f.Mode.Perm()
			return true
		})
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	s.Tree, s.Index, s.Submodules = snapshot.Tree, snapshot.Index, snapshot.Submodules
	for _, path := range snapshot.Ignored {
		ignored[strings.TrimSuffix(path, "/")] = true
	}
	s.Ignored, s.Copies = slices.Sorted(maps.Keys(ignored)), slices.Sorted(maps.Keys(copies))
	for _, path := range snapshot.Skipped {
		if path = strings.TrimSuffix(path, "/"); !under(ignored, path) {
			s.Skipped = append(s.Skipped, path)
		}
	}
	found, err := k.addLoose(ctx, req, s)
	return append(snapshot.Nested, found...), err
}

type idsBySize map[int64]map[string]bool

func (ids idsBySize) has(path string, f File, format string) bool {
	return ids[f.Stamp.Size] != nil && ids[f.Stamp.Size][current(path, format).ID]
}

// shortestSecret is in bytes. Shorter files, such as "{}", are the same by chance.
const shortestSecret = 8

// ignoredBySize has the ids of the ignored files, but for build output, which has copies of source files.
func (s *State) ignoredBySize() idsBySize {
	ids, ignored, output := idsBySize{}, setOf(s.Ignored), setOf(s.Output)
	for path, f := range s.Loose {
		if size := f.Stamp.Size; f.ID != "" && size >= shortestSecret && under(ignored, path) && !under(output, path) {
			if ids[size] == nil {
				ids[size] = map[string]bool{}
			}
			ids[size][f.ID] = true
		}
	}
	return ids
}

// Omitted lists what is too large or unreadable to have been kept.
func (s *State) Omitted(root string) (paths []string) {
	for path, f := range s.Loose {
		if f.unkept() {
			paths = append(paths, path)
		}
	}
	for _, dir := range s.TooLarge {
		paths = append(paths, dir+"/")
	}
	for common, repository := range s.Repositories {
		if !repository.Held {
			paths = append(paths, nameIn(root, common)+"/objects/")
		}
	}
	slices.Sort(paths)
	return paths
}

// GitDirs are the common git directories, but for those that lie in another.
func (s *State) GitDirs() []string {
	all := setOf(slices.Collect(maps.Keys(s.Repositories)))
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(dir string) bool { return under(all, filepath.Dir(dir)) })
}

func nameIn(root, path string) string { return strings.TrimPrefix(path, root+"/") }
