package undo

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// worktreeOf is the directory of the linked worktree's records in which a path lies, or empty.
func worktreeOf(path string) string {
	if parts := strings.SplitN(path, "/", 3); len(parts) == 3 && parts[0] == "worktrees" {
		return parts[0] + "/" + parts[1]
	}
	return ""
}

func (r *Run) kept(f File) string {
	if f.ID == "" {
		return ""
	}
	return readSmall(filepath.Join(r.Dir, keptDir, f.ID))
}

// worktreeState tells of a linked worktree, given its records, whether it is still there, and whether an undo brings it back.
func (r *Run) worktreeState(common string, was *Repository, records string) (isThere, comesBack bool) {
	pointer := strings.TrimSpace(r.kept(was.Files[records+"/gitdir"]))
	if pointer == "" {
		return false, false
	} else if !filepath.IsAbs(pointer) {
		pointer = filepath.Join(common, records, pointer)
	}
	name := nameIn(r.Root, pointer)
	return look(pointer).Exists, r.Before.Loose[name].Exists && !r.After.Loose[name].Exists
}

// needsRecords reports whether a linked worktree is still there, or comes back.
func (r *Run) needsRecords(common string, was *Repository, records string) bool {
	isThere, comesBack := r.worktreeState(common, was, records)
	return isThere || comesBack
}

// expired has the lines that the run took out of a reflog that is still there.
func (r *Run) expired(common string, was, left *Repository, path string) []string {
	from, to := was.Files[path], left.Files[path]
	isLog := strings.HasPrefix(path, "logs/") || path == was.own("logs/HEAD")
	if !isLog || to.ID == "" || from.same(to) || left.replaces(was) || isTroupes(strings.TrimPrefix(path, "logs/")) || r.isOthers(refKey(common, path)) {
		return nil
	}
	return linesNotIn(r.kept(from), r.kept(to))
}

// entryOf is a line of a reflog without its old value, which git may rewrite.
func entryOf(line string) string {
	_, entry, _ := strings.Cut(line, " ")
	return entry
}

func linesNotIn(log, other string) []string {
	if strings.HasPrefix(other, log) {
		return nil
	}
	has := map[string]bool{}
	for line := range strings.Lines(other) {
		has[entryOf(line)] = true
	}
	return slices.DeleteFunc(slices.Collect(strings.Lines(log)), func(line string) bool { return has[entryOf(line)] })
}

// withExpired is a reflog with its earlier lines under those that have come since. It is empty if none is missing.
func (u *undoing) withExpired(r gitIn, path string) string {
	whole, expired := filepath.Join(r.common, path), u.expired(r.common, r.was, r.left, path)
	if len(expired) == 0 || !look(whole).Exists {
		return ""
	}
	was, now := u.kept(r.was.Files[path]), readSmall(whole)
	if len(linesNotIn(strings.Join(expired, ""), now)) == 0 {
		return ""
	}
	return was + strings.Join(linesNotIn(now, was), "")
}

func (r gitIn) writeLog(path, log string) error {
	next := filepath.Join(r.common, scratchName)
	if err := os.WriteFile(next, []byte(log), 0o666); err != nil {
		return errors.Join(err, os.Remove(next))
	}
	return os.Rename(next, filepath.Join(r.common, path))
}

// leftLocks are the lock files that the run's calls left, and that are still there. They are whole paths.
func (r *Run) leftLocks(common string, was, left *Repository) (locks []string) {
	for _, path := range slices.Sorted(maps.Keys(left.Locks)) {
		whole := filepath.Join(common, path)
		if f := look(whole); f.Exists && f.Mode.IsRegular() && f.Stamp == left.Locks[path] && f.Stamp != was.Locks[path] && !isTroupes(path) && !r.isOthers(refKey(common, path)) {
			locks = append(locks, whole)
		}
	}
	return locks
}
