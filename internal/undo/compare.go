package undo

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"troupe/internal/git"
)

// Run is a directory before and after a run.
type Run struct {
	Git git.Git
	// Dir is the archive of the directory Root.
	Dir, Root     string
	Before, After *State

	differences map[string][2]git.Entry
}

func (r *Run) archive() git.Archive { return r.Git.Archive(r.Dir, r.Root) }

// change is a path that differs between two states.
type change struct {
	path     string
	from, to File
}

// changes are those of the files, by path.
func (r *Run) changes(ctx context.Context) (changes []change, err error) {
	if r.differences == nil && r.Before.Tree != r.After.Tree {
		if r.differences, err = r.archive().Differences(ctx, r.Before.Tree, r.After.Tree); err != nil {
			r.differences = nil
			return nil, err
		}
	}
	inTrees := map[string][2]git.Entry{}
	maps.Copy(inTrees, r.differences)
	paths, skipped := setOf(slices.Collect(maps.Keys(inTrees))), setOf(r.Before.Skipped, r.After.Skipped)
	var whole map[string]git.Entry
	for _, loose := range []map[string]File{r.Before.Loose, r.After.Loose} {
		for path := range loose {
			if paths[path] || r.Before.Loose[path].same(r.After.Loose[path]) {
				continue
			}
			// A file that one state skipped may be the same in both trees.
			if paths[path] = true; skipped[path] && whole == nil {
				if whole, err = r.archive().TreeEntries(ctx, r.Before.Tree); err != nil {
					return nil, err
				}
			}
			inTrees[path] = [2]git.Entry{whole[path], whole[path]}
		}
	}
	for _, theirs := range []map[string]File{r.Before.TheirFiles, r.After.TheirFiles} {
		for path := range theirs {
			if paths[path] {
				continue
			} else if paths[path] = true; whole == nil {
				if whole, err = r.archive().TreeEntries(ctx, r.Before.Tree); err != nil {
					return nil, err
				}
			}
			inTrees[path] = [2]git.Entry{whole[path], whole[path]}
		}
	}
	unknown := setOf(r.Before.Rebuildable, r.Before.TooLarge)
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		c := change{path, r.Before.file(path, inTrees[path][0]), r.After.file(path, inTrees[path][1])}
		c.from, c.to = cmp.Or(r.After.TheirFiles[path], c.from), cmp.Or(r.Before.TheirFiles[path], c.to) // a redo swaps the states
		if !c.from.same(c.to) && (c.from.Exists || !under(unknown, path)) {
			changes = append(changes, c)
		}
	}
	return changes, nil
}

func (s *State) file(path string, inTree git.Entry) File {
	if f, loose := s.Loose[path]; loose {
		return f
	}
	f := fileOf(inTree)
	if permissions, known := s.Permissions[path]; known && f.Exists && f.Mode.IsRegular() {
		f.Mode = permissions
	}
	return f
}

func refKey(common, ref string) string { return common + "\x00" + ref }

// Attribute fills in After.Others, from the times at which things last changed and from what was noted between the calls.
// A deletion leaves no time, and counts as the run's. It returns how the two trees differ.
func (r *Run) Attribute(ctx context.Context, record *Calls) (inTrees []git.Change, _ error) {
	calls, background := record.Spans(), record.Background().Spans()
	noted, loadErr := record.load(r.Before)
	noted.noteReplaced(r.Root)
	noted.noteRefs(r.Root, r.After.Repositories, background)
	changes, err := r.changes(ctx)
	listed := map[string][2]git.Entry{}
	maps.Copy(listed, r.differences)
	for _, c := range changes { // a new copy of an ignored file is in no tree, though git sees it
		if slices.Contains(r.After.Copies, c.path) && !slices.Contains(r.Before.Copies, c.path) {
			listed[c.path] = [2]git.Entry{{ID: c.from.ID}, {ID: c.to.ID}}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(listed)) {
		inTrees = append(inTrees, git.Change{Path: path, Old: listed[path][0].ID, New: listed[path][1].ID})
	}
	isOthers := func(path string) bool {
		f := look(path)
		at := time.Unix(0, f.Stamp.Changed)
		return f.Exists && at.After(r.Before.Taken) && !calls.Has(at) // what is older came with a directory that was moved
	}
	noteIfUnsure := func(path string) {
		if background.Has(time.Unix(0, look(path).Stamp.Changed)) {
			noted.Unsure[nameIn(r.Root, path)] = true
		}
	}
	after := r.After
	after.Others = map[string]bool{}
	for _, c := range changes {
		whole := filepath.Join(r.Root, c.path)
		if c.to.Exists && !c.to.Mode.IsDir() && isOthers(whole) {
			after.Others[c.path] = true
			noteIfUnsure(whole)
		}
	}
	for common, now := range after.Repositories {
		was := cmp.Or(r.Before.Repositories[common], &Repository{})
		for ref, id := range now.Refs {
			if was.Refs[ref] != id && isOthers(filepath.Join(common, ref)) {
				after.Others[refKey(common, ref)] = true
			}
		}
		for path, f := range now.Files {
			// An editor's `git status` rewrites the index at any time.
			if !was.Files[path].same(f) && path != now.own("index") && isOthers(filepath.Join(common, path)) {
				after.Others[refKey(common, path)] = true
				if !now.isRecord(path) {
					noteIfUnsure(filepath.Join(common, path))
				}
			}
		}
		for path, stamp := range now.Locks {
			if !calls.Has(time.Unix(0, stamp.Changed)) {
				after.Others[refKey(common, path)] = true
			}
		}
		for i, line := range now.Stash {
			isTop := i == len(now.Stash)-1
			if id := stashID(line); !slices.Contains(stashIDs(was.Stash), id) &&
				(!calls.Has(time.Unix(stashTime(line), 0)) || isTop && isOthers(filepath.Join(common, stashRef))) {
				after.Others[refKey(common, id)] = true
			}
		}
	}
	r.adopt(noted, isOthers)
	return inTrees, cmp.Or(err, loadErr)
}

// Changed reports whether the run changed a file.
func (r *Run) Changed(ctx context.Context, path string) bool {
	changes, _ := r.changes(ctx) // Attribute has had the error
	return !r.isOthers(path) && slices.ContainsFunc(changes, func(c change) bool { return c.path == path })
}

func stashTime(line string) int64 {
	header, _, _ := strings.Cut(line, "\t")
	fields := strings.Fields(header)
	seconds, _ := strconv.ParseInt(fields[max(0, len(fields)-2)], 10, 64) // 0 sorts first
	return seconds
}

// isTroupes is true of the refs that troupe moves for other runs, and whose moves its store relies on.
func isTroupes(ref string) bool {
	return strings.HasPrefix(ref, "refs/troupe/") || strings.HasPrefix(ref, git.Heads+"troupe/") || strings.HasPrefix(ref, git.Heads+"troupe-work/")
}

// replaces reports whether a repository is not the one that was there: that was removed, and perhaps made anew.
func (r *Repository) replaces(was *Repository) bool { return !r.Intact || r.Made != was.Made }

// refChanges are the refs that differ, as from and to.
func (r *Run) refChanges(common string, was, now *Repository) map[string][2]string {
	changed := map[string][2]string{}
	refs := setOf(slices.Collect(maps.Keys(was.Refs)), slices.Collect(maps.Keys(now.Refs)))
	for key := range setOf(slices.Collect(maps.Keys(r.Before.TheirRefs)), slices.Collect(maps.Keys(r.After.TheirRefs))) {
		if dir, ref, _ := cutKey(key); dir == common {
			refs[ref] = true
		}
	}
	for ref := range refs {
		key := refKey(common, ref)
		from, to := cmp.Or(r.After.TheirRefs[key], was.Refs[ref]), cmp.Or(r.Before.TheirRefs[key], now.Refs[ref])
		if from != to && (!isTroupes(ref) || now.replaces(was) || was.replaces(now)) && !r.isOthers(key) {
			changed[ref] = [2]string{from, to}
		}
	}
	return changed
}

// isOthers looks in both states, since a redo swaps them.
func (r *Run) isOthers(key string) bool { return r.After.Others[key] || r.Before.Others[key] }

// isTheirs reports whether others changed a file before the run last did.
func (r *Run) isTheirs(path string) bool {
	return r.After.TheirFiles[path].Exists || r.Before.TheirFiles[path].Exists
}

// stashChanges are the entries that have gone, and those that are new.
func (r *Run) stashChanges(common string, was, now *Repository) (gone, added []string) {
	gone = slices.DeleteFunc(slices.Clone(was.Stash), func(line string) bool {
		return now.hasStash(line) || r.isOthers(refKey(common, stashID(line)))
	})
	had := setOf(stashIDs(was.Stash))
	return gone, slices.DeleteFunc(slices.Clone(now.Stash), func(line string) bool {
		return had[stashID(line)] || r.isOthers(refKey(common, stashID(line)))
	})
}

// isRecord is true of a repository's files that an undo only ever brings back: logs, and what other checkouts own.
func (r *Repository) isRecord(path string) bool {
	if r.Own != "." {
		inOwn, isOwn := strings.CutPrefix(path, r.Own+"/")
		if !isOwn {
			return path != "config" && path != "shallow" && !strings.HasPrefix(path, "hooks/") && !strings.HasPrefix(path, "info/")
		}
		path = inOwn
	}
	first, _, _ := strings.Cut(path, "/")
	return slices.Contains([]string{"logs", "worktrees", "reftable", "rr-cache"}, first) || strings.HasPrefix(first, "sharedindex.")
}

func (r *Run) repositories() []string {
	return slices.Sorted(maps.Keys(setOf(slices.Collect(maps.Keys(r.Before.Repositories)), slices.Collect(maps.Keys(r.After.Repositories)))))
}

// pair is a repository in both states. One that is missing is empty.
func (r *Run) pair(common string) (was, now *Repository) {
	was, now = r.Before.Repositories[common], r.After.Repositories[common]
	empty := &Repository{Own: cmp.Or(was, now).Own, Held: true}
	return cmp.Or(was, empty), cmp.Or(now, empty)
}

// refName is a ref as a user says it.
func refName(ref string) string {
	if branch, found := strings.CutPrefix(ref, git.Heads); found {
		return "branch " + branch
	} else if tag, found := strings.CutPrefix(ref, "refs/tags/"); found {
		return "tag " + tag
	}
	return ref
}

func short(value string) string {
	if ref, isSymbolic := strings.CutPrefix(value, symbolic); isSymbolic {
		return strings.TrimPrefix(ref, git.Heads)
	}
	return value[:min(len(value), 8)]
}
