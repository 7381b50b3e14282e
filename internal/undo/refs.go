package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
)

const reflogMessage = "troupe undo"

// restoreRefs reports whether HEAD is somebody else's doing.
func (u *undoing) restoreRefs(ctx context.Context, r gitIn) (headSpared bool) {
	changes := u.refChanges(r.common, r.was, r.left)
	headMoved := r.was.Head != r.left.Head && r.now.Head != r.was.Head
	// HEAD stays with a branch on which the user has gone on.
	headSpared = r.now.Head != r.was.Head && (r.now.Head != r.left.Head || r.now.commit() != r.left.commit() && r.now.commit() != "" ||
		u.isOthers(refKey(r.common, r.was.own("HEAD"))))
	if branch, _ := r.now.branch(); u.isOthers(refKey(r.common, branch)) {
		headSpared = true
	}
	// HEAD goes first, while its branch still shows whether the user has gone on.
	if name := u.inRepository(r.common, "HEAD"); headMoved && headSpared {
		u.Spared = append(u.Spared, fmt.Sprintf("%s (was %s)", name, short(r.was.Head)))
	} else if headMoved {
		u.restored(name, r.setRef(ctx, "HEAD", "", r.was.Head))
		r.now.Head = r.was.Head
	}
	checkedOut := r.checkedOut()
	// Deletions go first, since a branch a/b stands in the way of a branch a.
	for _, ref := range slices.SortedFunc(maps.Keys(changes), func(a, b string) int {
		return cmp.Or(cmp.Compare(min(len(changes[a][0]), 1), min(len(changes[b][0]), 1)), cmp.Compare(a, b))
	}) {
		from, to, now, name := changes[ref][0], changes[ref][1], r.now.Refs[ref], u.inRepository(r.common, refName(ref))
		isOwn := r.now.Head == symbolic+ref
		switch {
		case now == from:
		case now != to || now != "" && checkedOut[symbolic+ref] || from == "" && isOwn && r.was.Head != r.now.Head:
			if headSpared = headSpared || isOwn; from != "" {
				name += " (was " + short(from) + ")"
			}
			u.Spared = append(u.Spared, name)
		case from == "":
			if err := r.setRef(ctx, ref, now, from); err != nil {
				u.fail(name, err)
			} else {
				u.Removed = append(u.Removed, name)
			}
		default:
			u.restored(name, r.setRef(ctx, ref, now, from))
		}
	}
	r.now.readRefs(ctx, u.Git, r.common)
	return headSpared || r.now.commit() != r.was.commit()
}

func (u *undoing) restored(name string, err error) {
	if u.fail(name, err); err == nil {
		u.Restored = append(u.Restored, name)
	}
}

func (r gitIn) setRef(ctx context.Context, ref, from, to string) error {
	if target, isSymbolic := strings.CutPrefix(to, symbolic); isSymbolic {
		return r.PointRef(ctx, ref, target, reflogMessage)
	} else if ref == "HEAD" || strings.HasPrefix(from, symbolic) {
		from = git.AnyValue
	}
	return r.ChangeRef(ctx, ref, from, to, reflogMessage)
}

// checkedOut has the HEADs of a repository's other checkouts, whose branches must not move under them.
func (r gitIn) checkedOut() map[string]bool {
	heads := map[string]bool{}
	dirs := []string{"."}
	entries, _ := os.ReadDir(filepath.Join(r.common, "worktrees")) // most have none
	for _, entry := range entries {
		dirs = append(dirs, "worktrees/"+entry.Name())
	}
	for _, dir := range dirs {
		head := filepath.Join(dir, "HEAD")
		if dir != r.was.Own && (r.was.Files[head].Exists || !r.left.Files[head].Exists) { // one that the run added goes with it
			heads[strings.TrimSpace(readSmall(filepath.Join(r.common, head)))] = true
		}
	}
	return heads
}
