package undo

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"troupe/internal/git"
)

// These bound what a call waits for. A changed file beyond them gets no copy, and an undo spares it.
const (
	// shortestGap is less than a model takes to reply, so the files are not looked at between the calls of one reply.
	shortestGap    = 100 * time.Millisecond
	maxWalked      = 200_000
	maxTheirFile   = 4 << 20
	maxTheirCopies = 1000
)

// between is what others have changed between a run's calls. A call that changes the same again leaves no sign of that.
type between struct {
	// Ended is when the last call ended, and Repositories have the refs of that time. InCall is set until it has.
	Ended        time.Time
	Repositories map[string]*Repository
	InCall       bool
	// Untouched are files that are still as others left them. Files are such versions that a call has replaced.
	Untouched, Files map[string]File
	// Refs, by refKey, are where others last moved them. Others and Unsure are as in State.
	Refs           map[string]string
	Others, Unsure map[string]bool
}

func (c *Calls) load(start *State) (*between, error) {
	b := &between{Untouched: map[string]File{}, Files: map[string]File{}, Refs: map[string]string{}, Others: map[string]bool{}, Unsure: map[string]bool{}}
	found, err := load(c.Path+"-between", b)
	if !found {
		b.Ended, b.Repositories, b.InCall = start.Taken, start.Repositories, len(c.Spans()) > 0
	}
	return b, err
}

// NoteOthers is for before Begin. It records what has changed in r.Root since the last call. skip is true of what no snapshot has.
func (c *Calls) NoteOthers(ctx context.Context, r Run, skip func(path string) bool) error {
	b, err := c.load(r.Before)
	if err != nil {
		return err
	}
	spans, background := c.Spans(), c.Background().Spans()
	isOthers := func(f File, name string) bool {
		at := time.Unix(0, f.Stamp.Changed)
		is := f.Exists && at.After(r.Before.Taken) && !spans.Has(at)
		if is && background.Has(at) {
			b.Unsure[name] = true
		}
		return is
	}
	b.noteReplaced(r.Root)
	b.noteRefs(r.Root, r.readRefs(ctx), background)
	for common := range r.Before.Repositories {
		if config := filepath.Join(common, "config"); isOthers(look(config), nameIn(r.Root, config)) {
			b.Others[refKey(common, "config")] = true
		}
	}
	if copies := 0; time.Since(b.Ended) >= shortestGap {
		r.walk(skip, func(path string) {
			if f := look(filepath.Join(r.Root, path)); !f.Mode.IsDir() && f.Stamp != b.Untouched[path].Stamp && isOthers(f, path) {
				if copies++; copies <= maxTheirCopies && f.Stamp.Size <= maxTheirFile {
					f.ID = r.copyOf(path, f)
				}
				b.Untouched[path] = f
				delete(b.Files, path)
			}
		})
	}
	b.InCall = true
	return save(c.Path+"-between", b)
}

// NoteEnd is for when a call has ended.
func (c *Calls) NoteEnd(ctx context.Context, r Run) error {
	b, err := c.load(r.Before)
	if err != nil {
		return err
	}
	b.noteReplaced(r.Root)
	b.Ended, b.Repositories, b.InCall = time.Now(), r.readRefs(ctx), false
	return save(c.Path+"-between", b)
}

func (b *between) noteReplaced(root string) {
	for path, f := range b.Untouched {
		if look(filepath.Join(root, path)).Stamp != f.Stamp {
			if delete(b.Untouched, path); b.InCall {
				b.Files[path] = f
			}
		}
	}
}

// noteRefs compares values, since a packed ref, or one in a reftable, has no time of its own.
func (b *between) noteRefs(root string, repositories map[string]*Repository, background Spans) {
	unsure := slices.ContainsFunc(background, func(span [2]int64) bool { return span[1] >= b.Ended.UnixNano() })
	for common, now := range repositories {
		was := b.Repositories[common]
		if b.InCall || was == nil || now.replaces(was) { // after a crash it is not known what the call left
			continue
		}
		if now.Head != was.Head {
			b.Others[refKey(common, now.own("HEAD"))] = true
		}
		for ref, id := range now.Refs {
			if id != was.Refs[ref] && !isTroupes(ref) {
				if b.Refs[refKey(common, ref)] = id; unsure && !strings.HasPrefix(ref, "refs/remotes/") {
					b.Unsure[refName(ref)+" of "+nameIn(root, common)] = true
				}
			}
		}
	}
}

func (r *Run) readRefs(ctx context.Context) map[string]*Repository {
	repositories := map[string]*Repository{}
	for common, was := range r.Before.Repositories {
		repositories[common] = &Repository{Own: was.Own}
		repositories[common].readRefs(ctx, r.Git, common)
	}
	return repositories
}

// walk visits the files that a snapshot would have, but for new ones in ignored directories. It starts no git, for speed.
func (r *Run) walk(skip func(path string) bool, visit func(path string)) {
	closed, walked := setOf(r.Before.Ignored, r.Before.Rebuildable, r.Before.TooLarge), 0
	_ = filepath.WalkDir(r.Root+"/", func(whole string, entry fs.DirEntry, err error) error { // what cannot be read is in no snapshot
		switch path := nameIn(r.Root, whole); {
		case err != nil || path == "":
		case walked >= maxWalked:
			return fs.SkipAll
		case entry.IsDir() && (entry.Name() == ".git" || closed[path] || skip(whole)):
			return fs.SkipDir
		case !entry.IsDir():
			visit(path)
		}
		walked++
		return nil
	})
	for path := range r.Before.Loose {
		visit(path)
	}
}

// copyOf keeps a file, and returns its id. That is empty if it could not be kept.
func (r *Run) copyOf(path string, f File) string {
	file, err := os.CreateTemp(filepath.Join(r.Dir, keptDir), "new")
	if err != nil {
		return ""
	}
	id, err := identify(filepath.Join(r.Root, path), f, r.Before.Format, file)
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), filepath.Join(r.Dir, keptDir, id)) != nil {
		_ = os.Remove(file.Name()) // it goes with the archive
		return ""
	}
	return id
}

// adopt adds to After what was noted between the calls. It follows the attribution by time, which wins.
func (r *Run) adopt(b *between, isOthers func(whole string) bool) {
	after := r.After
	after.TheirFiles, after.TheirRefs = map[string]File{}, map[string]string{}
	maps.Copy(after.Others, b.Others)
	for path, theirs := range b.Files {
		if whole := filepath.Join(r.Root, path); theirs.unkept() || isOthers(whole) || current(whole, r.Before.Format).same(theirs) {
			after.Others[path] = true
		} else {
			after.TheirFiles[path] = theirs
		}
	}
	for key, theirs := range b.Refs {
		common, ref, _ := cutKey(key)
		if now := after.Repositories[common]; after.Others[key] || now != nil && now.Refs[ref] == theirs {
			after.Others[key] = true
		} else {
			after.TheirRefs[key] = theirs
		}
	}
	after.Unsure = slices.Sorted(maps.Keys(b.Unsure))
}

// withTheirCommits adds to an index's entries what others committed during the run, on a branch that the run then moved.
// It reports whether there was any.
func (r gitIn) withTheirCommits(ctx context.Context, entries map[string][]git.IndexEntry, of *Repository, theirRefs map[string]string) (bool, error) {
	branch, _ := of.branch()
	theirs := theirRefs[refKey(r.common, branch)]
	if theirs == "" || of.commit() == "" || entries == nil {
		return false, nil
	}
	committed, err := r.Differences(ctx, of.commit(), theirs)
	for path, pair := range committed {
		if entries[path] = []git.IndexEntry{{Entry: pair[1], Stage: "0"}}; pair[1].ID == "" {
			delete(entries, path)
		}
	}
	return true, err
}
