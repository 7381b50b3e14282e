package undo

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"troupe/internal/git"
)

// scratchName is a file that is being written. After a crash the next undo writes it again, and so takes it away.
const scratchName = ".troupe-undo"

// now is what a path holds. What lies behind a link is not the directory's.
func (u *undoing) now(path string) File {
	if u.blocked(path) {
		return File{}
	}
	return current(filepath.Join(u.Root, path), u.format())
}

// blocked reports whether a file or a link stands where one of a path's directories would.
func (u *undoing) blocked(path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if f := look(filepath.Join(u.Root, dir)); f.Exists && !f.Mode.IsDir() {
			return true
		}
	}
	return false
}

// removeFiles removes what the run added, and returns the other changes.
func (u *undoing) removeFiles(changes []change) (rest []change) {
	for _, c := range slices.Backward(changes) { // a directory comes after its files
		if c.from.Exists {
			rest = append(rest, c)
			continue
		}
		switch now := u.now(c.path); {
		case !now.Exists || now.Mode.IsDir() && !c.to.Mode.IsDir():
			u.removeEmpty(filepath.Dir(c.path))
		case now.Mode.IsDir():
			u.removeEmpty(c.path)
		case !now.same(c.to) || u.isOthers(c.path) || u.inDatabase[c.path]:
			u.Spared = append(u.Spared, c.path)
		case c.to.unkept():
			u.Spared = append(u.Spared, c.path+" (too large to keep a copy)")
		default:
			if err := os.Remove(filepath.Join(u.Root, c.path)); err != nil {
				u.fail(c.path, err)
				continue
			}
			u.Removed = append(u.Removed, c.path)
			u.removeEmpty(filepath.Dir(c.path))
		}
	}
	slices.Sort(u.Removed)
	slices.Sort(u.Spared)
	slices.Reverse(rest)
	return rest
}

// removeEmpty removes a directory and its parents, while they are empty and not known to have been there.
func (u *undoing) removeEmpty(dir string) {
	for ; dir != "." && !u.Before.Loose[dir].Exists && !u.blocked(dir); dir = filepath.Dir(dir) {
		if err := syscall.Rmdir(filepath.Join(u.Root, dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}

// restoreFiles brings back what the run changed or deleted.
func (u *undoing) restoreFiles(ctx context.Context, changes []change) {
	// A filter needs its attributes, and may be a script among the files.
	for _, converted := range []bool{false, true} {
		for _, c := range changes {
			if ctx.Err() == nil && u.isConverted(c.path, c.from) == converted {
				u.fail(c.path, u.restoreFile(ctx, c))
			}
		}
	}
}

// readStart finds out which files are in the trees as git has them, and not as they were.
func (u *undoing) readStart(ctx context.Context, changes []change) (err error) {
	if len(changes) == 0 {
		return nil
	}
	if tree := u.Before.Index + u.After.Index; u.Before.Format == "" && tree != "" { // only trees were kept, so no size is known
		entries, _ := u.archive().TreeEntries(ctx, tree) // without it the files come back as they are stored
		u.start = map[string][]git.IndexEntry{}
		for path, e := range entries {
			u.start[path] = []git.IndexEntry{{Entry: e, Size: -1}}
		}
		return nil
	}
	if u.start, err = u.entries(ctx, u.archive().Git, u.Before.Start); err != nil {
		return err
	}
	var ids []string
	for _, c := range changes {
		for _, e := range u.start[c.path] {
			ids = append(ids, e.ID)
		}
	}
	u.sizes, err = u.archive().BlobSizes(ctx, ids)
	return err
}

// isConverted reports whether a file had other line endings than its blob, or had been through a filter.
func (u *undoing) isConverted(path string, f File) bool {
	entries := u.start[path]
	if !f.Exists || !f.Mode.IsRegular() || f.Stamp != (Stamp{}) || len(entries) != 1 || entries[0].ID != f.ID {
		return false
	}
	// One that git had to read, as it does when it has no size, was the same as its blob.
	return entries[0].Size != u.sizes[f.ID] && entries[0].Size != 0
}

// write writes a file's content. loose files, which have a stamp, are plain copies.
func (u *undoing) write(ctx context.Context, to io.Writer, path string, f File) error {
	if f.Stamp != (Stamp{}) {
		kept := filepath.Join(u.Dir, keptDir, f.ID)
		id, err := identify(kept, look(kept), formatOf(f.ID), to)
		if errors.Is(err, fs.ErrNotExist) {
			return errors.New("its copy has been pruned, to bound the size of the snapshots")
		} else if err == nil && id != f.ID {
			return errors.New("its copy is damaged, as by a power cut, so it was left as it is")
		}
		return err
	}
	if gitDir, _ := git.Dirs(u.Root); gitDir != "" && u.isConverted(path, f) {
		return u.Git.At(gitDir, u.Root).Borrowing(filepath.Join(u.Dir, "objects")).WriteCheckedOut(ctx, to, f.ID, path)
	}
	return u.blobs.Write(to, f.ID)
}

// is reports whether a path, which now holds something, holds a file.
func (u *undoing) is(ctx context.Context, path string, now, f File) bool {
	if now.same(f) {
		return true
	} else if !now.Exists || !now.Mode.IsRegular() || now.Mode&0o100 != f.Mode&0o100 || !u.isConverted(path, f) {
		return false
	}
	converted, actual := newHash(""), newHash("")
	_, err := identify(filepath.Join(u.Root, path), now, "", actual)
	return err == nil && u.write(ctx, converted, path, f) == nil && string(converted.Sum(nil)) == string(actual.Sum(nil))
}

func (u *undoing) restoreFile(ctx context.Context, c change) error {
	whole, now := filepath.Join(u.Root, c.path), u.now(c.path)
	if now.Mode.IsDir() && !c.from.Mode.IsDir() && removeIfEmpty(whole) {
		now = File{}
	}
	asLeft := now.same(c.to) || !now.Exists && (c.to.Mode.IsDir() || c.from.Mode.IsDir())
	switch {
	case u.is(ctx, c.path, now, c.from):
	case c.from.unkept():
		u.Lost = append(u.Lost, c.path)
	case !asLeft || c.to.unkept() || u.isOthers(c.path) || u.inDatabase[c.path] || u.blocked(c.path):
		u.Spared = append(u.Spared, c.path)
		return u.putSpare(ctx, c.path, c.from)
	case c.from.Mode.IsDir():
		if now.Exists {
			if err := os.Remove(whole); err != nil {
				return err
			}
		}
		return errors.Join(os.MkdirAll(filepath.Dir(whole), 0o777), os.Mkdir(whole, c.from.Mode.Perm()|0o700))
	default:
		if err := u.put(ctx, whole, c.path, c.from); err != nil {
			return err
		}
		if u.After.TheirFiles[c.path].Exists {
			c.path += " (as you or another run saved it during the run)"
		}
		u.Restored = append(u.Restored, c.path)
	}
	return nil
}

// removeIfEmpty removes a directory that holds nothing but directories.
func removeIfEmpty(dir string) bool {
	entries, _ := os.ReadDir(dir) // then the removal fails
	for _, entry := range entries {
		if !entry.IsDir() || !removeIfEmpty(filepath.Join(dir, entry.Name())) {
			return false
		}
	}
	return syscall.Rmdir(dir) == nil
}

func (u *undoing) putSpare(ctx context.Context, path string, f File) error {
	if f.ID == "" {
		return nil
	}
	u.Copied = true
	return u.put(ctx, filepath.Join(u.spare, path), path, f)
}

// put writes at whole, in one step, the file that a state has at path.
func (u *undoing) put(ctx context.Context, whole, path string, f File) (err error) {
	next := filepath.Join(filepath.Dir(whole), scratchName)
	if err := os.MkdirAll(filepath.Dir(whole), 0o777); err != nil {
		return err
	}
	_ = os.Remove(next) // it is mostly not there
	if f.Mode&fs.ModeSymlink != 0 {
		var target strings.Builder
		if err = u.write(ctx, &target, path, f); err == nil {
			err = os.Symlink(target.String(), next)
		}
	} else {
		err = u.writeFile(ctx, next, path, f, look(whole))
	}
	if err == nil {
		err = os.Rename(next, whole)
	}
	if err != nil {
		_ = os.Remove(next) // the first error is the cause
	}
	return err
}

func (u *undoing) writeFile(ctx context.Context, next, path string, f, replaced File) error {
	file, err := os.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.Mode.Perm())
	if err != nil {
		return err
	}
	// Of a file that git had, only the bit to execute is known. The umask or the file in its place decides the rest.
	if _, known := u.Before.Permissions[path]; known || f.Stamp != (Stamp{}) {
		err = file.Chmod(f.Mode.Perm())
	} else if replaced.Exists && replaced.Mode.IsRegular() && replaced.Mode&0o100 == f.Mode&0o100 {
		err = file.Chmod(replaced.Mode.Perm())
	}
	err = errors.Join(err, u.write(ctx, file, path, f), file.Sync(), file.Close())
	if err == nil && filepath.Base(path) == "index" && f.Stamp != (Stamp{}) { // by its time git knows which entries it cannot trust
		err = os.Chtimes(next, time.Time{}, time.Unix(0, f.Stamp.Modified))
	}
	return err
}
