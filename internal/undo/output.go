package undo

import (
	"maps"
	"path/filepath"
	"slices"
)

// perhapsOutput names the directories that mostly hold build output where git ignores them, and sometimes the user's results.
var perhapsOutput = []string{"dist", "build", "out", "obj", "target", "coverage", "vendor"}

type amount struct{ entries, bytes int64 }

// oneOutput is the most that such a directory may hold to be kept, and allOutput the most that is looked at in all of them.
var oneOutput, allOutput = amount{200, 16 << 20}, amount{1000, 32 << 20}

// keepsOutput reports whether such a directory is to be kept whole. If not, it adds what is cheap to know of it.
func (s *State) keepsOutput(root, dir string, since *State, room *amount) bool {
	if since != nil && !slices.Contains(since.Output, dir) {
		return false
	}
	whole := filepath.Join(root, dir)
	most := amount{min(oneOutput.entries, room.entries), min(oneOutput.bytes, room.bytes)}
	left := most
	fits := left.take(whole)
	room.entries -= most.entries - left.entries
	switch {
	case fits:
		room.bytes -= most.bytes - left.bytes
		s.Output = append(s.Output, dir)
	case since != nil: // a build has filled it, and only what it had before matters
		within := setOf([]string{dir})
		for path := range since.Loose {
			if under(within, path) {
				if f := look(filepath.Join(root, path)); f.Exists {
					s.Loose[path] = f
				}
			}
		}
	default:
		if s.Listed == nil {
			s.Listed = map[string][]string{}
		}
		s.Listed[dir], _ = listAtMost(whole, int(oneOutput.entries))
	}
	return fits
}

// take subtracts what a directory holds, and stops as soon as that does not fit.
func (a *amount) take(dir string) bool {
	names, fits := listAtMost(dir, int(a.entries))
	if !fits {
		return false
	}
	a.entries -= int64(len(names))
	for _, name := range names {
		path := filepath.Join(dir, name)
		if f := look(path); f.Mode.IsDir() {
			fits = a.take(path)
		} else {
			a.bytes -= f.Stamp.Size
		}
		if !fits || a.bytes < 0 {
			return false
		}
	}
	return true
}

// goneOutput is what has gone from the directories that were only listed.
func (r *Run) goneOutput() (gone []string) {
	for _, dir := range slices.Sorted(maps.Keys(r.Before.Listed)) {
		if !look(filepath.Join(r.Root, dir)).Exists {
			gone = append(gone, dir+"/")
			continue
		}
		for _, name := range r.Before.Listed[dir] {
			if !look(filepath.Join(r.Root, dir, name)).Exists {
				gone = append(gone, filepath.Join(dir, name))
			}
		}
	}
	return gone
}
