package undo

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// keptDir, in an archive, has plain copies of files by their ids. That is faster than git's compression, and needs no process.
const keptDir = "kept"

// look is a path's File without its ID. It is zero for what is no file, link or directory.
func look(path string) File {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return File{}
	}
	f := File{Exists: true, Mode: fs.FileMode(stat.Mode & 0o777)}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFLNK:
		f.Mode = fs.ModeSymlink | 0o777
	case unix.S_IFDIR:
		f.Mode |= fs.ModeDir
	default:
		return File{}
	}
	f.Stamp = Stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}
	return f
}

// settled reports whether a further change would show in the stamp, whose clock moves in steps.
func (s Stamp) settled() bool {
	step := 20 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		step = 2 * time.Second
	}
	return time.Since(time.Unix(0, s.Changed)) > step
}

func newHash(format string) hash.Hash {
	if format == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// identify returns the id of a file or a link, and copies its content.
func identify(path string, f File, format string, copied io.Writer) (string, error) {
	var content io.Reader
	size := f.Stamp.Size
	if f.Mode&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		if err != nil {
			return "", err
		}
		content, size = strings.NewReader(target), int64(len(target))
	} else {
		file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if err != nil {
			return "", err
		}
		defer file.Close()
		content = file
	}
	sum := newHash(format)
	fmt.Fprintf(sum, "blob %d\x00", size)
	_, err := io.CopyN(io.MultiWriter(sum, copied), content, size)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// current is what a path holds now.
func current(path, format string) File {
	f := look(path)
	if f.Exists && !f.Mode.IsDir() {
		if id, err := identify(path, f, format, io.Discard); err == nil {
			f.ID = id
		}
	}
	return f
}

func (k *Keeper) keptPath(id string) string { return filepath.Join(k.Dir, keptDir, id) }

// keep gives a file its ID, and stores its content. One that cannot be read gets no ID. The error is the archive's.
func (k *Keeper) keep(path string, f File) (File, error) {
	if known := k.known[path]; known.ID != "" && known.Stamp == f.Stamp && known.Mode == f.Mode && k.has(known.ID, f) {
		k.seen[path] = known
		return known, nil
	}
	for range 3 { // it may be in use, as a database is
		settled := f.Stamp.settled()
		id, err := k.store(path, f)
		if err != nil {
			return f, err
		}
		now := look(path)
		if f.ID = id; now.Stamp == f.Stamp || !now.Exists || now.Mode.IsDir() {
			if settled && id != "" {
				k.seen[path] = f
			}
			break
		}
		f = File{ID: id, Exists: true, Mode: now.Mode, Stamp: now.Stamp}
	}
	return f, nil
}

// has reports whether the archive has some content, and takes it over from an earlier day's if it can.
func (k *Keeper) has(id string, f File) bool {
	if !k.kept[id] || f.Stamp.Size > largeCopySize { // which Trim may have removed
		if k.Earlier != "" {
			_ = os.Link(filepath.Join(k.Earlier, keptDir, id), k.keptPath(id)) // one or the other is mostly missing
		}
		kept := look(k.keptPath(id))
		k.kept[id] = kept.Exists && kept.Stamp.Size == f.Stamp.Size // a power cut can leave it empty
	}
	return k.kept[id]
}

func (k *Keeper) store(path string, f File) (id string, _ error) {
	next := k.keptPath("new")
	file, err := os.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	id, err = identify(path, f, k.format, file)
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == next {
		return "", errors.Join(err, file.Close())
	}
	if closing := file.Close(); closing != nil || err != nil || k.has(id, f) {
		if err != nil {
			id = ""
		}
		return id, errors.Join(closing, os.Remove(next))
	}
	// By an index's time git knows which of its entries it cannot trust.
	if err := errors.Join(os.Chtimes(next, time.Time{}, time.Unix(0, f.Stamp.Modified)), os.Rename(next, k.keptPath(id))); err != nil {
		return "", err
	}
	k.kept[id] = true
	return id, nil
}
