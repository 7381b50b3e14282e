package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/render"
	"troupe/internal/run"
)

// Reset has the next Prepare make the directory again, so that no file of the worker's stays, ignored or not.
func (w *worktree) Reset(ctx context.Context, base, head string) error {
	if err := w.reload(); err != nil {
		return err
	}
	if err := w.keepUncommitted(ctx); err != nil {
		return err
	}
	record := &w.record
	record.Made, record.Base, record.Loading, record.Joining, record.Conflicts = false, base, head, false, nil
	w.unresolved, w.submodules, w.ignored, w.leftOut = nil, nil, nil, nil
	return w.Store.SaveWorktree(w.record, true)
}

// keepUncommitted moves the directory aside if it has files of the worker's that no commit can have.
func (w *worktree) keepUncommitted(ctx context.Context) error {
	if _, gone := w.repo.Worktree(w.run.Worktree); gone != nil || !w.record.Made {
		return nil //nolint:nilerr // Prepare deals with a directory that git does not know
	}
	if err := w.commitOrExplain(ctx, "before a clean start", nil); err != nil {
		return err
	}
	files := slices.Concat(w.ignored, w.submodules)
	for path, why := range w.leftOut {
		if why != emptyDir {
			files = append(files, path)
		}
	}
	if slices.Sort(files); len(files) == 0 {
		return nil
	}
	aside := fmt.Sprintf("%s-try-%s-%d", w.run.Worktree, run.ShortID(w.run.ID), w.attempt.Number)
	w.record.Made = false
	if err := errors.Join(os.Rename(w.run.Worktree, aside), w.Store.SaveWorktree(w.record, true)); err != nil {
		return err
	}
	w.report.Note("no commit has an earlier try's " + render.List(files) + "; its files are in " + aside + ", for you to delete")
	return nil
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
