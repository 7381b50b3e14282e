package undo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
)

// unlisted ends the line that stands in for an entry whose reflog has expired, and which `git stash list` no longer shows.
const unlisted = " troupe <troupe@localhost> 1 +0000\tstash"

// hasStash reports whether the stash has an entry, and lists it if that was listed.
func (r *Repository) hasStash(entry string) bool {
	id := stashID(entry)
	return slices.ContainsFunc(r.Stash, func(line string) bool {
		return stashID(line) == id && (!strings.HasSuffix(line, unlisted) || strings.HasSuffix(entry, unlisted))
	})
}

func (u *undoing) restoreStash(ctx context.Context, r gitIn) error {
	gone, added := u.stashChanges(r.common, r.was, r.left)
	has, unwanted := setOf(stashIDs(r.now.Stash)), setOf(stashIDs(added))
	gone = slices.DeleteFunc(gone, r.now.hasStash)
	added = slices.DeleteFunc(added, func(line string) bool { return !has[stashID(line)] })
	if len(gone)+len(added) == 0 {
		return nil
	}
	// The earlier entries keep their order, under those that have come since.
	had, back := setOf(stashIDs(r.was.Stash)), setOf(stashIDs(gone))
	lines := slices.Concat(
		slices.DeleteFunc(slices.Clone(r.was.Stash), func(line string) bool { return !has[stashID(line)] && !back[stashID(line)] }),
		slices.DeleteFunc(slices.Clone(r.now.Stash), func(line string) bool { return had[stashID(line)] || unwanted[stashID(line)] }))
	if err := r.setStash(ctx, lines); err != nil {
		return err
	}
	for _, name := range stashNames(gone) {
		u.Restored = append(u.Restored, u.inRepository(r.common, name))
	}
	for _, name := range stashNames(added) {
		u.Removed = append(u.Removed, u.inRepository(r.common, name))
	}
	return nil
}

// setStash writes the reflog itself, since git can only add at its end.
func (r gitIn) setStash(ctx context.Context, lines []string) error {
	if len(lines) == 0 {
		return r.ChangeRef(ctx, stashRef, git.AnyValue, "", reflogMessage)
	} else if hasReftable(r.common) {
		return r.replayStash(ctx, lines)
	}
	var log strings.Builder
	top := strings.Repeat("0", len(stashID(lines[0])))
	for _, line := range lines {
		_, rest, _ := strings.Cut(line, " ")
		log.WriteString(top + " " + rest + "\n")
		top = stashID(line)
	}
	// In this order a crash leaves no entry that looks restored and is not.
	path, next := filepath.Join(r.common, stashLog), filepath.Join(r.common, scratchName)
	for _, file := range [][2]string{{filepath.Join(r.common, stashRef), top + "\n"}, {path, log.String()}} {
		if err := errors.Join(checkUnlocked(file[0]), os.MkdirAll(filepath.Dir(file[0]), 0o777), os.WriteFile(next, []byte(file[1]), 0o666)); err != nil {
			return err
		} else if err := os.Rename(next, file[0]); err != nil {
			return err
		}
	}
	return nil
}

// replayStash adds before it drops, so that a crash loses no entry. What comes back is then the newest.
func (r gitIn) replayStash(ctx context.Context, lines []string) error {
	ids, wanted := stashIDs(r.now.Stash), setOf(stashIDs(lines))
	for _, line := range lines {
		if _, message, _ := strings.Cut(line, "\t"); !slices.Contains(ids, stashID(line)) {
			if err := r.PushStash(ctx, stashID(line), message); err != nil {
				return err
			}
			ids = append(ids, stashID(line))
		}
	}
	for i, id := range ids { // from the oldest, which leaves the numbers of the rest
		if !wanted[id] {
			if err := r.DropStash(ctx, len(ids)-1-i); err != nil {
				return err
			}
		}
	}
	return nil
}
