package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"troupe/internal/git"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

// Reset has the next Prepare make the directory again, so that no file of the worker's stays, ignored or not.
func (w *worktree) Reset(ctx context.Context, base, head string) error {
	if err := w.reload(); err != nil {
		return err
	}
	if err := w.keepUncommitted(ctx, fmt.Sprintf("-try-%s-%d", run.ShortID(w.run.ID), w.attempt.Number), "an earlier try"); err != nil {
		return err
	}
	record := &w.record
	record.Made, record.Base, record.Loading, record.Joining, record.Conflicts = false, base, head, false, nil
	w.unresolved, w.staged, record.Unsent, record.Loss = nil, Staged{}, false, ""
	return w.Store.SaveWorktree(w.record, true)
}

// keepUncommitted commits the files of a directory that is about to go, and moves it aside if it has any that no commit can have.
func (w *worktree) keepUncommitted(ctx context.Context, suffix, whose string) error {
	known := false
	err := w.where(ctx, func(dir Directory, who Worker) (err error) {
		if w.record.Made {
			known, err = dir.Exists(ctx, who)
		}
		return err
	})
	if known { // Prepare deals with a directory that git does not know
		err = w.commitOrExplain(ctx, "the files of "+whose, nil)
	}
	if files := w.staged.Loose(); known && err == nil && len(files) > 0 {
		err = w.where(ctx, func(dir Directory, who Worker) error {
			aside, err := dir.SetAside(ctx, who, suffix)
			if err != nil {
				return err
			}
			w.report.Note(fmt.Sprintf("no commit has %s's %s; its files are in %s, for you to delete", whose, render.List(files), aside))
			w.record.Made = false
			return w.Store.SaveWorktree(w.record, true)
		})
	}
	if errors.Is(err, node.ErrGone) {
		return nil
	}
	return err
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
