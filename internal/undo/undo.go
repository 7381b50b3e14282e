package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/git"
)

// Result is what an undo did. Each thing is a path, or a name such as "branch main".
type Result struct {
	Restored, Removed []string
	// Spared have been changed since, or by somebody else. Copied is set if the spare directory has earlier versions of some.
	Spared []string
	Copied bool
	// Lost were not kept, and so cannot come back.
	Lost []string
	// Failed has a cause with each.
	Failed []string
}

type undoing struct {
	*Run
	Result
	spare string
	// start has the entries of the index on which the trees were built.
	start map[string][]git.IndexEntry
	sizes map[string]int64
	blobs *git.Blobs
	// inDatabase are the files that are spared along with another of their database.
	inDatabase map[string]bool
}

// Undo takes the directory from After to Before, as far as it is still as in After. The directory spare gets the
// earlier versions of the files that it spares. An error means that it did not begin, or was stopped.
func (r *Run) Undo(ctx context.Context, spare string) (Result, error) {
	u := &undoing{Run: r, spare: spare, blobs: r.archive().Blobs(ctx)}
	defer u.blobs.Close()
	if err := os.MkdirAll(r.Root, 0o777); err != nil {
		return u.Result, err
	}
	if err := git.RemoveAll(spare); err != nil {
		return u.Result, err
	}
	changes, err := u.changes(ctx)
	if err == nil {
		err = u.readStart(ctx, changes)
	}
	if err != nil {
		return u.Result, fmt.Errorf("the snapshot cannot be read: %w", err)
	}
	for i, c := range changes { // now, while the filters are still there
		if u.isConverted(c.path, c.to) {
			if now := u.now(c.path); u.is(ctx, c.path, now, c.to) {
				changes[i].to = now
			}
		}
	}
	// A repository may lie where the run put a file or a link, and a checkout needs its repository's settings.
	var unmade []string
	for _, common := range slices.Backward(u.repositories()) {
		if was, now := u.pair(common); was.Files == nil && now.Files != nil {
			if !u.removeRepository(ctx, common, now) {
				unmade = append(unmade, filepath.Dir(common))
			}
		}
	}
	changes = slices.DeleteFunc(changes, func(c change) bool {
		// What is left of a new repository would be of no use without its files.
		dir := slices.IndexFunc(unmade, func(dir string) bool { return dir != r.Root && under(setOf([]string{nameIn(r.Root, dir)}), c.path) })
		return dir >= 0 && !c.from.Exists
	})
	u.spareDatabases(changes)
	rest := u.removeFiles(changes)
	for _, common := range u.repositories() {
		if was, now := u.pair(common); was.Files != nil {
			u.fail(nameIn(r.Root, common), u.restoreRepository(ctx, common, was, now))
		}
	}
	u.restoreFiles(ctx, rest)
	u.Lost = slices.Concat(u.Lost, r.gone(r.Before.TooLarge), r.goneOutput())
	for _, path := range slices.Sorted(maps.Keys(r.After.Others)) {
		if common, name, inRepository := cutKey(path); inRepository && cmp.Or(r.After.Repositories[common], &Repository{}).Refs[name] != "" && !isTroupes(name) {
			u.Spared = append(u.Spared, u.inRepository(common, refName(name)))
		}
	}
	return u.Result, context.Cause(ctx)
}

// UndoFile takes back what the run did to one file, unless that has been changed since.
func (r *Run) UndoFile(ctx context.Context, path, spare string) error {
	u := &undoing{Run: r, spare: spare, blobs: r.archive().Blobs(ctx)}
	defer u.blobs.Close()
	changes, err := u.changes(ctx)
	changes = slices.DeleteFunc(changes, func(c change) bool { return c.path != path })
	if err = cmp.Or(err, u.readStart(ctx, changes)); err != nil {
		return err
	}
	if u.restoreFiles(ctx, u.removeFiles(changes)); len(u.Failed) > 0 {
		return errors.New(u.Failed[0])
	}
	return nil
}

func (u *undoing) fail(name string, err error) {
	if err != nil {
		u.Failed = append(u.Failed, fmt.Sprintf("%s: %v", name, err))
	}
}

func (u *undoing) format() string {
	return cmp.Or(u.Before.Format, u.After.Format, formatOf(u.Before.Tree))
}

func formatOf(id string) string {
	if len(id) == 64 {
		return "sha256"
	}
	return "sha1"
}
