package undo

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/render"
	"troupe/internal/run"
)

// Report names what the run did that its diff does not show. It has no file's content.
func (r *Run) Report(ctx context.Context) (report run.InPlace, _ error) {
	changes, err := r.changes(ctx)
	if err != nil {
		return report, err
	}
	var deleted, overwritten, lost []string
	for _, c := range changes {
		_, wasLoose := r.Before.Loose[c.path]
		_, isLoose := r.After.Loose[c.path]
		now := look(filepath.Join(r.Root, c.path))
		switch {
		case !c.from.Exists || c.from.Mode.IsDir() || !wasLoose && !isLoose && !r.isTheirs(c.path) || r.isOthers(c.path):
		case now.Exists && now.Stamp == c.from.Stamp: // its directory has grown too large to look into
		case c.from.unkept():
			lost = append(lost, c.path)
		case now.Exists:
			overwritten = append(overwritten, c.path)
		default:
			deleted = append(deleted, c.path)
		}
	}
	lost = append(lost, r.gone(r.Before.TooLarge)...)
	for _, common := range r.repositories() {
		lines := r.describe(ctx, common)
		if name := nameIn(r.Root, common); len(lines) > 0 && r.checkoutOf(common) != r.Root {
			lines = []string{render.Excerpt("in "+render.List([]string{name})+": "+strings.Join(lines, "; "), 400)}
		}
		report.Git = append(report.Git, lines...)
		if was, now := r.pair(common); was.Intact && !was.Held && now.replaces(was) {
			lost = append(lost, nameIn(r.Root, common)+"/objects/")
		}
	}
	const most = 12
	if more := len(report.Git) - most; more > 0 {
		report.Git = append(report.Git[:most], fmt.Sprintf("and changes in %d more repositories", more))
	}
	report.Deleted, report.Overwritten, report.Lost = some(deleted), some(overwritten), some(lost)
	report.Rebuildable = some(slices.Sorted(maps.Keys(setOf(r.gone(r.Before.Rebuildable), r.goneOutput()))))
	return report, nil
}

func some(paths []string) *run.Files {
	if len(paths) == 0 {
		return nil
	}
	return run.FilesOf(paths)
}

func (r *Run) gone(dirs []string) (gone []string) {
	for _, dir := range dirs {
		if !look(filepath.Join(r.Root, dir)).Exists {
			gone = append(gone, dir+"/")
		}
	}
	return gone
}

func (r *Run) checkoutOf(common string) string {
	was, now := r.pair(common)
	if was.Checkout != "" {
		return was.Checkout
	}
	return now.Checkout
}

// describe says what the run did to a repository.
func (r *Run) describe(ctx context.Context, common string) (lines []string) {
	was, now := r.pair(common)
	add := func(what string, names []string) {
		if len(names) > 0 {
			lines = append(lines, what+" "+render.List(names))
		}
	}
	switch name := render.List([]string{nameIn(r.Root, common)}); {
	case !was.Intact:
		if now.Intact && !r.isOthers(refKey(common, now.own("HEAD"))) {
			return []string{"created the repository " + name}
		}
		return nil
	case !now.Intact:
		lines = append(lines, "removed or broke the repository "+name)
	case now.replaces(was):
		lines = append(lines, "replaced the repository "+name)
	}
	var deleted, moved, created, commits []string
	refs := r.refChanges(common, was, now)
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		switch from, to := refs[ref][0], refs[ref][1]; {
		case to == "":
			deleted = append(deleted, fmt.Sprintf("%s (was %s)", refName(ref), short(from)))
		case strings.HasPrefix(ref, "refs/remotes/"): // a fetch loses nothing
		case from == "":
			created = append(created, refName(ref))
		default:
			moved = append(moved, fmt.Sprintf("%s from %s to %s", refName(ref), short(from), short(to)))
		}
		if to := refs[ref][1]; strings.HasPrefix(ref, git.Heads) && isID(to) {
			commits = append(commits, to)
		}
	}
	if now.Intact && was.Head != now.Head && !r.isOthers(refKey(common, now.own("HEAD"))) {
		moved = slices.Insert(moved, 0, fmt.Sprintf("HEAD from %s to %s", short(was.Head), short(now.Head)))
		commits = append(commits, now.commit())
	}
	add("deleted", deleted)
	add("moved", moved)
	add("created", created)
	gone, added := r.stashChanges(common, was, now)
	add("dropped", stashNames(gone))
	add("made", stashNames(added))
	if now.replaces(was) {
		return lines
	}
	if was.Checkout == r.Root {
		add("committed your unfinished", r.sweptUp(ctx, was, commits))
	}
	if len(commits) == 0 {
		staged, flagged := r.restaged(ctx, common, was, now)
		add("staged or unstaged", staged)
		add("changed assume-unchanged or skip-worktree of", flagged)
	}
	var removed, changed, expired, locks []string
	for _, lock := range r.leftLocks(common, was, now) {
		locks = append(locks, nameIn(r.Root, lock))
	}
	for _, path := range slices.Sorted(maps.Keys(was.Files)) {
		isWorktree, _ := filepath.Match("worktrees/*/gitdir", path)
		switch f := now.Files[path]; {
		case isWorktree && !f.Exists && r.needsRecords(common, was, filepath.Dir(path)):
			removed = append(removed, nameIn(r.Root, filepath.Join(common, filepath.Dir(path))))
		case len(r.expired(common, was, now, path)) > 0:
			_, ref, _ := strings.Cut(path, "logs/")
			expired = append(expired, refName(ref))
		case was.isRecord(path) || path == was.own("HEAD") || path == was.own("index") && f.Exists || r.isOthers(refKey(common, path)):
		case !f.Exists:
			removed = append(removed, nameIn(r.Root, filepath.Join(common, path)))
		case !f.same(was.Files[path]):
			changed = append(changed, nameIn(r.Root, filepath.Join(common, path)))
		}
	}
	add("removed", removed)
	add("changed", changed)
	add("removed entries from the reflog of", expired)
	add("left the lock", locks)
	return lines
}

func stashNames(lines []string) (names []string) {
	for _, line := range slices.Backward(lines) {
		_, message, _ := strings.Cut(line, "\t")
		names = append(names, fmt.Sprintf("stash %s (%s)", short(stashID(line)), render.Excerpt(message, 50)))
	}
	return names
}

// sweptUp are the files that had changes of the user's, or that git ignored, and that some new commits have taken in.
func (r *Run) sweptUp(ctx context.Context, was *Repository, commits []string) []string {
	const most = 8
	archive, base, swept := r.archive(), was.commit(), map[string]bool{}
	old := setOf(slices.Collect(maps.Values(was.Refs)), []string{base, ""})
	commits = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(id string) bool { return old[id] })
	if len(commits) == 0 {
		return nil
	}
	from := base
	if base == "" {
		from = emptyTree(r.Before.Format)
	}
	// If git cannot read these, the moves are still named.
	unfinished, _ := archive.Differences(ctx, from, r.Before.Tree)
	ignored := setOf(r.Before.Ignored)
	for _, commit := range commits[:min(len(commits), most)] {
		committed, _ := archive.Differences(ctx, from, commit)
		isNew := base == "" || archive.Descends(ctx, commit, base)
		for path, entries := range committed {
			users, wasUnfinished := unfinished[path]
			if wasUnfinished && (isNew || users[1] == entries[1]) || isNew && r.Before.Loose[path].ID != "" && under(ignored, path) {
				swept[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(swept))
}

func emptyTree(format string) string {
	sum := newHash(format)
	sum.Write([]byte("tree 0\x00"))
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// restaged are the paths whose entries in the index have changed, and those of which only the flags have.
func (r *Run) restaged(ctx context.Context, common string, was, now *Repository) (staged, flagged []string) {
	from, to := was.Files[was.own("index")], now.Files[now.own("index")]
	if from.same(to) || !to.Exists || was.commit() != now.commit() {
		return nil, nil
	}
	g := r.Git.At(filepath.Join(common, was.Own), common)
	before, beforeErr := r.entries(ctx, g, from)
	after, afterErr := r.entries(ctx, g, to)
	if beforeErr != nil || afterErr != nil {
		return nil, nil
	}
	for _, path := range differing(before, after) {
		if sameContent(before[path], after[path]) {
			flagged = append(flagged, path)
		} else {
			staged = append(staged, path)
		}
	}
	return staged, flagged
}

func (r *Run) entries(ctx context.Context, g git.Git, index File) (map[string][]git.IndexEntry, error) {
	if index.ID == "" {
		return nil, nil
	}
	return g.IndexEntries(ctx, filepath.Join(r.Dir, keptDir, index.ID))
}

func sameEntries(a, b []git.IndexEntry) bool {
	return sameContent(a, b) && (len(a) == 0 || a[0].Flags == b[0].Flags)
}

func sameContent(a, b []git.IndexEntry) bool {
	return slices.EqualFunc(a, b, func(a, b git.IndexEntry) bool { return a.Entry == b.Entry && a.Stage == b.Stage })
}

func differing(a, b map[string][]git.IndexEntry) []string {
	paths := map[string]bool{}
	for _, entries := range []map[string][]git.IndexEntry{a, b} {
		for path := range entries {
			if !sameEntries(a[path], b[path]) {
				paths[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(paths))
}
