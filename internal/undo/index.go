package undo

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/git"
)

// restoreIndex takes back each path's entries. Under a HEAD that is spared, those that its commit has stay with it.
func (u *undoing) restoreIndex(ctx context.Context, r gitIn, headSpared bool) error {
	path := r.was.own("index")
	whole, from, to := filepath.Join(r.common, path), r.was.Files[path], r.left.Files[path]
	now := current(whole, u.format())
	if (from.same(to) || now.same(from)) && len(u.Before.TheirRefs)+len(u.After.TheirRefs) == 0 {
		return nil
	}
	name := u.inRepository(r.common, "the index")
	was, err := u.entries(ctx, r.Git, from)
	if err != nil {
		return err
	}
	// One that git cannot read counts as empty.
	left, _ := u.entries(ctx, r.Git, to)
	_, _ = r.withTheirCommits(ctx, left, r.left, u.Before.TheirRefs)
	hasTheirs, err := r.withTheirCommits(ctx, was, r.was, u.After.TheirRefs)
	if err != nil {
		return err
	}
	is, _ := r.IndexEntries(ctx, whole)
	var committed map[string]git.Entry
	if commit := r.now.commit(); headSpared && commit != "" {
		if committed, err = r.TreeEntries(ctx, commit); err != nil {
			return err
		}
	}
	back, asItWas := map[string][]git.IndexEntry{}, !hasTheirs
	for _, file := range differing(was, left) {
		switch entries := is[file]; {
		case sameEntries(entries, was[file]):
		case sameContent(was[file], left[file]) && len(entries) == 1: // the run changed only its flags
			if entries[0].Flags == left[file][0].Flags {
				back[file] = []git.IndexEntry{{Entry: entries[0].Entry, Stage: entries[0].Stage, Flags: was[file][0].Flags}}
				asItWas = asItWas && sameContent(entries, was[file])
			}
		case committed != nil && len(entries) == 1 && entries[0].Entry == committed[file], committed != nil && len(entries) == 0 && committed[file].ID == "":
		case !sameEntries(entries, left[file]) || r.was.Checkout == u.Root && u.isOthers(file):
			u.Spared = append(u.Spared, u.inRepository(r.common, "what is staged of "+file))
		default:
			back[file] = was[file]
		}
	}
	if len(back) == 0 {
		return nil
	}
	if err := checkUnlocked(whole); err != nil {
		return err
	}
	switch {
	case !asItWas || len(back) < len(differing(was, is)):
		err = r.SetIndexEntries(ctx, strings.Repeat("0", anyIDLength(was, is)), back)
	case from.Exists: // the file itself also has what git knows of each file
		err = u.put(ctx, whole, path, from)
	default:
		err = os.Remove(whole)
	}
	u.restored(name, err)
	return nil
}

func anyIDLength(indexes ...map[string][]git.IndexEntry) int {
	for _, index := range indexes {
		for _, entries := range index {
			return len(entries[0].ID)
		}
	}
	return 0
}
