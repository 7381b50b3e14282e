package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Policy is what a command may do. It may read all that is not hidden, and always write /dev/null.
// Paths are absolute and need not exist. Of those that hold a file, the longest decides, and at a tie the one that allows.
type Policy struct {
	// Writable are directories, files or sockets, named without symlinks. What is writable is readable.
	Writable []string
	// Hidden are directories or files that can be neither read nor written. A symlink hides what it points at.
	Hidden []string
	// Readable lie in hidden paths, and can be read all the same. They are named without symlinks.
	Readable []string
	// Sockets are the Unix sockets of other programs that a command may connect to.
	Sockets []string
	// Scratch is what ReadOnly leaves writable.
	Scratch []string
}

// ReadOnly is the policy with nothing writable but Scratch.
func (p Policy) ReadOnly() Policy {
	p.Readable, p.Writable = slices.Concat(p.Readable, p.Writable), p.Scratch
	return p
}

// access is what a command may do with a file.
type access int

const (
	hidden access = iota
	readable
	writable
)

// rules are a policy as the file system now stands. They have the paths at which access changes, without symlinks.
type rules map[string]access

func (r rules) at(path string) access {
	for ; ; path = filepath.Dir(path) {
		if a, ok := r[path]; ok {
			return a
		} else if path == filepath.Dir(path) {
			return readable
		}
	}
}

// paths has each directory before what it holds.
func (r rules) paths() []string { return slices.Sorted(maps.Keys(r)) }

// hiddenIn returns a hidden path that lies in dir, if there is one.
func (r rules) hiddenIn(dir string) string {
	for _, path := range r.paths() {
		if r[path] == hidden && contains(dir, path) {
			return path
		}
	}
	return ""
}

func (p Policy) rules() rules {
	open, known := rules{}, resolver{}
	for _, path := range p.Sockets {
		if path, info := known.resolve(path); isSocket(info) {
			open[path] = readable
		}
	}
	// One that has become a symlink is left out. A command could otherwise point a writable
	// directory that lies in another at anything, for the next command to write.
	for a, paths := range [][]string{readable: p.Readable, writable: p.Writable} {
		for _, path := range paths {
			if now, info := known.resolve(path); info != nil && now == path {
				open[path] = access(a)
			}
		}
	}
	all := rules{}
	for _, path := range p.Hidden {
		path, info := known.resolve(path)
		// In a writable directory, a path that is not there yet would only get in the way. The next command hides it.
		if info != nil || open.at(path) != writable {
			all[path] = hidden
		}
	}
	maps.Copy(all, open)

	changes := rules{}
	for _, path := range all.paths() {
		if a, around := all[path], changes.at(path); a != around && (a != readable || around == hidden) {
			changes[path] = a
		}
	}
	return changes
}

// A resolver follows symlinks, once for each directory, since most hidden paths share theirs.
type resolver map[string]resolved

type resolved struct {
	path string
	info fs.FileInfo
}

// resolve follows as much of a path as exists. The information is nil unless all of it does.
func (r resolver) resolve(path string) (string, fs.FileInfo) {
	if known, ok := r[path]; ok {
		return known.path, known.info
	}
	found := resolved{path: path}
	r[path] = found // which ends a loop of links
	if dir := filepath.Dir(path); dir != path {
		dir, _ = r.resolve(dir)
		found.path = filepath.Join(dir, filepath.Base(path))
	}
	if found.info, _ = os.Lstat(found.path); found.info != nil && found.info.Mode().Type() == fs.ModeSymlink {
		target, _ := os.Readlink(found.path)
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(found.path), target)
		}
		found.path, found.info = r.resolve(filepath.Clean(target))
	}
	r[path] = found
	return found.path, found.info
}

func contains(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}
