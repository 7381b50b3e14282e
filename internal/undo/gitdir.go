package undo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"troupe/internal/git"
)

func cutKey(key string) (common, name string, found bool) { return strings.Cut(key, "\x00") }

// inRepository names something of a repository's.
func (u *undoing) inRepository(common, name string) string {
	if u.checkoutOf(common) == u.Root {
		return name
	}
	return name + " of " + nameIn(u.Root, common)
}

// gitIn is git in a repository, as it is now.
type gitIn struct {
	git.Git
	common string
	// was and left are the repository before and after the run.
	was, left, now *Repository
}

func (u *undoing) restoreRepository(ctx context.Context, common string, was, left *Repository) error {
	if !was.Intact {
		return nil
	}
	r := gitIn{Git: u.Git.At(filepath.Join(common, was.Own), common), common: common, was: was, left: left, now: &Repository{Own: was.Own}}
	if r.now.readRefs(ctx, u.Git, common); !r.now.Intact && left.Intact && !look(common).Exists {
		u.Spared = append(u.Spared, nameIn(u.Root, common)) // the user has removed it
		return nil
	}
	if within := nameIn(u.Root, common); within != common && u.blocked(within+"/HEAD") && !u.clearWayFor(within) {
		u.Spared = append(u.Spared, within)
		return nil
	}
	for _, dir := range []string{"objects/pack", "objects/info", "refs", was.Own} {
		if err := os.MkdirAll(filepath.Join(common, dir), 0o777); err != nil {
			return err
		}
	}
	for _, lock := range u.leftLocks(common, was, left) {
		if err := os.Remove(lock); err != nil {
			return err
		}
		u.Removed = append(u.Removed, nameIn(u.Root, lock))
	}
	if err := u.restoreOwnFiles(ctx, r); err != nil {
		return err
	}
	if left.replaces(was) {
		_ = os.Mkdir(filepath.Join(common, "hooks"), 0o777) // tools expect it, and it is there if it had more than samples
	}
	if left.replaces(was) || !u.hasObjects(ctx, r) {
		if err := giveBack(u.Dir, common); err != nil {
			return err
		}
		if !u.hasObjects(ctx, r) {
			u.Lost = append(u.Lost, u.inRepository(common, "some of the history"))
		} else if !r.now.Intact || !left.replaces(was) {
			u.Restored = append(u.Restored, u.inRepository(common, "git's objects"))
		}
	}
	r.now.readRefs(ctx, u.Git, common)
	headSpared := u.restoreRefs(ctx, r)
	return errors.Join(u.restoreStash(ctx, r), u.restoreIndex(ctx, r, headSpared))
}

// clearWayFor removes the file that the run left in place of a git directory.
func (u *undoing) clearWayFor(path string) bool {
	left := u.After.Loose[path]
	return left.ID != "" && u.now(path).same(left) && os.Remove(filepath.Join(u.Root, path)) == nil
}

// hasObjects reports whether a repository has all that its earlier refs, stash and index need.
func (u *undoing) hasObjects(ctx context.Context, r gitIn) bool {
	ids := slices.Concat(stashIDs(r.was.Stash), []string{r.was.Head})
	for ref, id := range r.was.Refs {
		if r.left.Refs[ref] != id && !isTroupes(ref) || r.now.Refs[ref] == id {
			ids = append(ids, id)
		}
	}
	index, err := u.entries(ctx, r.Git, r.was.Files[r.was.own("index")])
	empty := emptyBlob(len(r.was.commit()))
	for _, entries := range index {
		for _, e := range entries {
			if !e.IsSubmodule() && e.ID != empty { // which `git add -N` does not store
				ids = append(ids, e.ID)
			}
		}
	}
	return err == nil && r.HasAll(ctx, slices.DeleteFunc(ids, func(id string) bool { return !isID(id) }))
}

func emptyBlob(idLength int) string {
	sum := newHash(formatOf(strings.Repeat("0", idLength)))
	sum.Write([]byte("blob 0\x00"))
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// restoreOwnFiles takes back a repository's settings, hooks and state, but not a HEAD that it has, or its index.
func (u *undoing) restoreOwnFiles(ctx context.Context, r gitIn) error {
	paths := setOf(slices.Collect(maps.Keys(r.was.Files)), slices.Collect(maps.Keys(r.left.Files)))
	replaced := r.left.replaces(r.was)
	// The objects that only a record refers to go back before it, so that an undo that is cut short can be repeated.
	withObjects := sync.OnceValue(func() error { return giveBack(u.Dir, r.common) })
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		whole, from, to := filepath.Join(r.common, path), r.was.Files[path], r.left.Files[path]
		records := worktreeOf(path)
		if records != "" && to.Exists && !look(whole).Exists {
			if _, comesBack := u.worktreeState(r.common, r.was, records); comesBack {
				to = File{} // the run removed the worktree, and git has since pruned its records
			}
		}
		if from.same(to) || path == r.was.own("index") || from.unkept() {
			continue
		}
		name, now := nameIn(u.Root, whole), current(whole, u.format())
		isRecord := r.was.isRecord(path)
		var err error
		switch {
		case now.same(from) || path == r.was.own("HEAD") && now.Exists && r.now.Intact:
		case isRecord:
			if from.Exists && u.isWanted(r, path) && (!now.Exists && !to.Exists || replaced && now.same(to)) {
				if records != "" {
					if err := withObjects(); err != nil {
						return err
					}
				}
				if err = u.put(ctx, whole, path, from); errors.Is(err, syscall.ENOTDIR) {
					err = nil // the log of a branch a/b, where the run has made a branch a
				} else if err == nil && path == records+"/gitdir" {
					u.Restored = append(u.Restored, filepath.Dir(name))
				}
			} else if log := u.withExpired(r, path); log != "" {
				if err = withObjects(); err == nil {
					u.restored(name, r.writeLog(path, log))
				}
			}
		case !now.same(to) || u.isOthers(refKey(r.common, path)) || to.unkept():
			if path == "config" && !u.isOthers(refKey(r.common, path)) {
				if merged, err := u.restoreSettings(ctx, r); merged || err != nil {
					u.fail(name, err)
					continue
				}
			}
			u.Spared = append(u.Spared, name)
			err = u.putSpare(ctx, filepath.Join("git", nameIn(u.Root, r.common), path), from)
		case !from.Exists:
			err = os.Remove(whole)
			if dir := filepath.Dir(path); strings.HasPrefix(filepath.Base(dir), "rebase-") || filepath.Base(dir) == "sequencer" {
				removeIfEmpty(filepath.Join(r.common, dir)) // by these git knows that a rebase or a cherry-pick is under way
			}
			u.Removed = append(u.Removed, name)
		default:
			err = u.put(ctx, whole, path, from)
			u.Restored = append(u.Restored, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isWanted is false of the records of a worktree or a branch that has rightly gone.
func (u *undoing) isWanted(r gitIn, path string) bool {
	if records := worktreeOf(path); records != "" {
		return records == r.was.Own || u.needsRecords(r.common, r.was, records)
	}
	isTable := strings.Contains("/"+path, "/reftable/")
	return r.left.replaces(r.was) || !isTable && !isTroupes(strings.TrimPrefix(path, "logs/"))
}

func checkUnlocked(path string) error {
	if look(path + ".lock").Exists {
		return fmt.Errorf("%s.lock exists; if no git command is running, remove it", path)
	}
	return nil
}

// removeRepository removes one that the run made, unless it has been used since. It reports whether that is gone.
func (u *undoing) removeRepository(ctx context.Context, common string, left *Repository) bool {
	name, trash := nameIn(u.Root, common), filepath.Join(filepath.Dir(common), scratchName+"-git")
	if name == common || under(setOf(u.Before.Rebuildable, u.Before.TooLarge), name) {
		return true // it lies where nobody had looked, and may be older than the run
	}
	u.fail(name, git.RemoveAll(trash))
	if !look(common).Mode.IsDir() || u.blocked(name) {
		return true
	}
	now := &Repository{Own: left.Own}
	now.readRefs(ctx, u.Git, common)
	used := !left.Held || now.Head != left.Head || !maps.Equal(now.Refs, left.Refs) || !slices.Equal(now.Stash, left.Stash) ||
		!current(filepath.Join(common, "config"), u.format()).same(left.Files["config"])
	for key := range u.After.Others {
		used = used || strings.HasPrefix(key, refKey(common, ""))
	}
	if index := current(filepath.Join(common, left.own("index")), u.format()); !used && !index.same(left.Files[left.own("index")]) {
		g := u.Git.At(filepath.Join(common, left.Own), common)
		was, wasErr := u.entries(ctx, g, left.Files[left.own("index")])
		is, isErr := g.IndexEntries(ctx, filepath.Join(common, left.own("index")))
		used = wasErr != nil || isErr != nil || len(differing(was, is)) > 0
	}
	if used {
		u.Spared = append(u.Spared, name)
		return false
	}
	// It may have more than the snapshot, such as a reflog. So it is moved to the archive where that is possible.
	err := os.Rename(common, fmt.Sprintf("%s-git-%d", u.spare, time.Now().UnixNano()))
	if err != nil {
		err = os.Rename(common, trash)
	}
	if err == nil {
		err = git.RemoveAll(trash)
		u.Removed = append(u.Removed, name)
		u.removeEmpty(filepath.Dir(name))
	}
	u.fail(name, err)
	return err == nil
}
