package local

import (
	"bytes"
	"context"
	"strings"

	"troupe/internal/git"
)

// Reset has the next Prepare make the directory again, so that no file of the worker's stays, ignored or not.
func (w *worktree) Reset(base, head string) error {
	if err := w.reload(); err != nil {
		return err
	}
	record := &w.record
	record.Made, record.Base, record.Loading, record.Joining, record.Conflicts = false, base, head, false, nil
	w.unresolved, w.submodules, w.ignored, w.leftOut = nil, nil, nil, nil
	return w.Store.SaveWorktree(w.record, true)
}

func (w *worktree) Diff(ctx context.Context, from, to string, limit int) (patch string, whole bool, _ error) {
	var diff git.Diff
	if err := w.repo.AddDiff(ctx, &diff, from, to, git.View{Limit: limit}); err != nil {
		return "", false, err
	}
	if whole = len(diff.Patch) == diff.Size; !whole { // half of a secret would pass the mask
		diff.Patch = diff.Patch[:bytes.LastIndexByte(diff.Patch, '\n')+1]
	}
	place := w.inWorktree(w.repo, w.run.Worktree, w.run.Dir)
	place.Secrets.Refresh()
	return w.Redact(place.Secrets.Mask(strings.ToValidUTF8(string(diff.Patch), "\ufffd"))), whole, nil
}
