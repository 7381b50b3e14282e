package local

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"troupe/internal/lazy"
)

// anyMarker is for git to find the files worth a look.
const anyMarker = `^(<{7,}|>{7,}|={7})`

var (
	// ownMarker is as troupe's merges write them. No file has one for a good reason.
	ownMarker  = lazy.Regexp(`(?m)^(<{7,}|>{7,}) [0-9a-f]{40}`)
	edgeMarker = lazy.Regexp(`(?m)^(<{7}|>{7})( |\r?$)`)
	// middleMarker is also how some documents underline a heading.
	middleMarker = lazy.Regexp(`(?m)^={7}\r?$`)
)

// settled stands for a blob in Conflicts, once the worker has changed or confirmed the path.
const settled = "settled"

// findUnresolved lists the paths that keep a tree from merging: those with new conflict markers, and
// those that a conflict left as they are. confirmed are the ones that the worker says are right.
func (w *worktree) findUnresolved(ctx context.Context, tree string, confirmed []string) ([]string, error) {
	repo := w.repo
	var paths []string
	for path, left := range w.record.Conflicts {
		blob, err := repo.Resolve(ctx, tree+":"+path)
		switch {
		case err != nil:
			return nil, err
		case blob == left && !slices.Contains(confirmed, path):
			paths = append(paths, path)
		default:
			w.record.Conflicts[path] = settled
		}
	}
	suspects, err := repo.Mentioning(ctx, w.record.Base, tree, anyMarker)
	if err != nil {
		return nil, err
	}
	for _, c := range suspects {
		before, beforeErr := repo.Blob(ctx, c.Old)
		after, err := repo.Blob(ctx, c.New)
		if err := cmp.Or(beforeErr, err); err != nil {
			return nil, err
		}
		gained := func(marker *regexp.Regexp) bool {
			return len(marker.FindAllStringIndex(after, -1)) > len(marker.FindAllStringIndex(before, -1))
		}
		_, conflicted := w.record.Conflicts[c.Path]
		if gained(ownMarker()) || !slices.Contains(confirmed, c.Path) && (gained(edgeMarker()) || conflicted && gained(middleMarker())) {
			paths = append(paths, c.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}
