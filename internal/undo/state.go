// Package undo keeps a directory as it is before and after a run that works in it, says what the run did, and takes that back.
//
// Undoing compares three states. What is still as the run left it goes back, and what is neither that nor as it was is spared.
// So an undo that is cut short can be repeated, and a redo is an undo with the first two states swapped.
package undo

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"troupe/internal/git"
)

// State is a directory at one time. It is stored with gob, since JSON would alter paths that are not UTF-8.
// One from a troupe that kept only trees has no more than Tree and Index.
type State struct {
	// Tree has the files that git sees. Index is the tree of the index, if that has one.
	Tree, Index string
	Format      string
	// Taken is when the snapshot was begun.
	Taken time.Time
	// Start is the copy of the index on which Tree was built. A file that had no changes is in Tree as git has it.
	Start File
	// Permissions are those of the other files in Tree.
	Permissions map[string]fs.FileMode

	// Loose are the ignored files, those in submodules, and those that Tree lacks for another reason.
	Loose map[string]File
	// Ignored, Submodules and Skipped are where those were looked for.
	Ignored, Submodules, Skipped []string
	// Rebuildable and TooLarge are the directories that were not looked into.
	Rebuildable, TooLarge []string
	// Copies are the files that are loose because they had the content of an ignored one.
	Copies []string
	// Output are the directories, perhaps of build output, that were small enough to keep. Listed has some names in each of the others.
	Output []string
	Listed map[string][]string

	// Repositories go by their common git directory.
	Repositories map[string]*Repository

	// Others is what changed while none of the run's tools was running, by path or by refKey. Only a run's last state has it.
	Others map[string]bool
	// TheirFiles and TheirRefs are what others made of something before the run changed it again. An undo goes back to those.
	TheirFiles map[string]File
	TheirRefs  map[string]string
	// Unsure names the changes, counted as others', that a background process of the run may have made.
	Unsure []string
}

// File is what a path holds. The zero one is nothing.
type File struct {
	// ID is that of a blob with the content, or with a link's target. It is empty for a directory, and for a file that was not kept.
	ID   string
	Mode fs.FileMode
	// Exists tells a file with no permissions from none.
	Exists bool
	Stamp  Stamp
}

// Stamp changes whenever a file does.
type Stamp struct {
	Size, Modified, Changed int64
	Inode                   uint64
}

func (f File) unkept() bool { return f.Exists && f.ID == "" && !f.Mode.IsDir() }

// same compares as git does, which knows no permission but that to execute.
func (f File) same(other File) bool {
	if f.unkept() || other.unkept() {
		return f.Exists == other.Exists && f.Stamp.Size == other.Stamp.Size && f.Stamp.Modified == other.Stamp.Modified
	}
	const bits = fs.ModeType | 0o100
	return f.Exists == other.Exists && f.ID == other.ID && f.Mode&bits == other.Mode&bits
}

// fileOf is the file of a tree's entry, which has no Stamp. A submodule is none, since its files are loose.
func fileOf(e git.Entry) File {
	switch e.Mode {
	case "100644":
		return File{ID: e.ID, Exists: true, Mode: 0o666}
	case "100755":
		return File{ID: e.ID, Exists: true, Mode: 0o777}
	case "120000":
		return File{ID: e.ID, Exists: true, Mode: fs.ModeSymlink | 0o777}
	}
	return File{}
}

// Repository is a git directory.
type Repository struct {
	// Own is the checkout's own directory, as a path from the common one. Checkout is empty if none was found.
	Own, Checkout string
	// Head is an id, or "ref: " and a name.
	Head string
	Refs map[string]string
	// Stash has the lines of its reflog, the oldest first.
	Stash []string
	// Files are all but the objects and the plain refs, by their paths from the common directory.
	Files map[string]File
	// Locks are the lock files, by such paths.
	Locks map[string]Stamp
	// Intact is set if git would take it for a repository. Held is set if all its objects were kept.
	Intact, Held bool
	// Made tells it from a later one in its place.
	Made string
}

func (r *Repository) own(name string) string { return filepath.Join(r.Own, name) }

// commit is what HEAD points at, or empty on an unborn branch.
func (r *Repository) commit() string {
	if branch, symbolic := r.branch(); symbolic {
		return r.Refs[branch]
	}
	return r.Head
}

// Save writes a state whole, or not at all.
func (s *State) Save(path string) error { return save(path, s) }

func save(path string, s any) error {
	var encoded bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&encoded).Encode(s), os.MkdirAll(filepath.Dir(path), 0o700),
		os.WriteFile(path+".new", encoded.Bytes(), 0o600)); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Load reads a state. It is nil if there is none.
func Load(path string) (*State, error) {
	s := &State{}
	if found, err := load(path, s); !found || err != nil {
		return nil, err
	}
	return s, nil
}

func load(path string, into any) (found bool, _ error) {
	encoded, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(into)
	}
	if err != nil {
		return false, fmt.Errorf("read the snapshot %s: %w", path, err)
	}
	return true, nil
}

// under reports whether a path is one of a set, or lies below one.
func under(set map[string]bool, path string) bool {
	for ; len(set) > 0 && path != "." && path != "/"; path = filepath.Dir(path) {
		if set[path] {
			return true
		}
	}
	return false
}

func setOf(lists ...[]string) map[string]bool {
	set := map[string]bool{}
	for _, list := range lists {
		for _, item := range list {
			set[item] = true
		}
	}
	return set
}
