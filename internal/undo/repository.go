package undo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
)

const (
	stashRef = "refs/stash"
	stashLog = "logs/refs/stash"
	symbolic = "ref: "
)

// passing are the files that git writes as it goes, and that hold nothing of the user's.
var passing = []string{"FETCH_HEAD", "ORIG_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG", "gc.log", "gc.pid", "packed-refs"}

// passingDirs are caches, and what is kept in another way.
var passingDirs = []string{"objects", "lfs", "annex", "logs/refs/remotes", "fsmonitor--daemon", "subtree-cache"}

func (r *Repository) branch() (ref string, isSymbolic bool) {
	return strings.CutPrefix(r.Head, symbolic)
}

// addCheckout adds the repository of a checkout, if it has one, and those of its submodules.
func (k *Keeper) addCheckout(ctx context.Context, g git.Git, s *State, checkout string) (*Repository, error) {
	if pointer := look(filepath.Join(checkout, ".git")); pointer.Exists && !pointer.Mode.IsDir() {
		path := filepath.Join(checkout, ".git")
		kept, err := k.keep(path, pointer)
		if s.Loose[nameIn(k.Root, path)] = kept; err != nil {
			return nil, err
		}
	}
	gitDir, common := git.Dirs(checkout)
	if common == "" {
		return nil, nil
	}
	own, err := filepath.Rel(common, gitDir)
	if err == nil && s.Repositories[common] == nil {
		err = k.addRepository(ctx, g, s, common, own)
	}
	r := s.Repositories[common]
	if r != nil && r.Own == own {
		r.Checkout = checkout
	}
	return r, err
}

// addNested adds the repositories of directories in the checkout, and the run's first ones that no .git leads to any more.
func (k *Keeper) addNested(ctx context.Context, req Request, s *State, dirs []string) error {
	for _, dir := range dirs {
		if _, err := k.addCheckout(ctx, req.Git, s, filepath.Join(k.Root, dir)); err != nil {
			return err
		}
	}
	if req.Since == nil {
		return nil
	}
	for common, earlier := range req.Since.Repositories {
		if s.Repositories[common] == nil && look(common).Mode.IsDir() {
			if err := k.addRepository(ctx, req.Git, s, common, earlier.Own); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *Keeper) addRepository(ctx context.Context, g git.Git, s *State, common, own string) error {
	r := &Repository{Own: own, Files: map[string]File{}}
	s.Repositories[common] = r
	r.readRefs(ctx, g, common)
	bytes := int64(0)
	for queue := []string{"."}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		entries, _ := os.ReadDir(filepath.Join(common, queue[0])) // git may be removing it
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			whole := filepath.Join(common, path)
			var err error
			switch {
			case strings.HasSuffix(path, ".lock") && !r.isRecord(path):
				r.Locks[path] = look(whole).Stamp
			case r.isPassing(path):
			case entry.IsDir() && slices.Contains(strings.Split(queue[0], "/"), "modules") && look(filepath.Join(whole, "objects")).Exists:
				if strings.HasPrefix(path, "modules/") || strings.HasPrefix(path, own+"/") {
					err = k.addRepository(ctx, g, s, whole, ".")
				}
			case entry.IsDir():
				queue = append(queue, path)
			default:
				f := look(whole)
				bytes += f.Stamp.Size
				if f.Exists && (path == r.own("index") || f.Stamp.Size <= maxFile && bytes <= maxBytes && len(r.Files) < maxLoose) {
					r.Files[path], err = k.keep(whole, f)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Repository) isPassing(path string) bool {
	name := filepath.Base(path)
	return path == "refs" || path == "info/refs" || path == stashLog || slices.Contains(passingDirs, path) || strings.HasSuffix(name, ".lock") ||
		strings.HasSuffix(name, ".sample") || slices.Contains(passing, name) && !strings.HasPrefix(path, "logs/")
}

// readRefs reads git's files itself: that starts no process, and works when the objects are gone.
func (r *Repository) readRefs(ctx context.Context, g git.Git, common string) {
	r.Refs, r.Head, r.Stash = map[string]string{}, strings.TrimSpace(readSmall(filepath.Join(common, r.own("HEAD")))), nil
	r.Locks = map[string]Stamp{}
	r.Intact = r.Head != "" && look(filepath.Join(common, "objects")).Exists && look(filepath.Join(common, "refs")).Exists
	// Git writes these once. The inode comes second, since a new directory may get the old one.
	if r.Made = fmt.Sprint(look(filepath.Join(common, "description")).Stamp.Modified); r.Made == "0" {
		r.Made = fmt.Sprint(look(filepath.Join(common, "objects")).Stamp.Inode)
	}
	if hasReftable(common) {
		r.Head, r.Refs, r.Stash = g.At(filepath.Join(common, r.Own), common).ReadRefs(ctx)
		return
	}
	// Git packs a ref before it removes the file, so in this order none is missed.
	r.readLooseRefs(common, "refs")
	for line := range strings.Lines(readSmall(filepath.Join(common, "packed-refs"))) {
		if id, ref, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(ref, "refs/") && r.Refs[ref] == "" && isID(id) {
			r.Refs[ref] = id
		}
	}
	top := r.Refs[stashRef]
	delete(r.Refs, stashRef)
	for line := range strings.Lines(readSmall(filepath.Join(common, stashLog))) {
		if line = strings.TrimSuffix(line, "\n"); top != "" && stashID(line) != "" {
			r.Stash = append(r.Stash, line)
		}
	}
	if top != "" && !slices.Contains(stashIDs(r.Stash), top) { // its reflog has expired
		r.Stash = append(r.Stash, top+" "+top+unlisted)
	}
}

func hasReftable(common string) bool { return look(filepath.Join(common, "reftable")).Exists }

func (r *Repository) readLooseRefs(common, dir string) {
	entries, _ := os.ReadDir(filepath.Join(common, dir)) // git may be removing it
	for _, entry := range entries {
		switch ref := dir + "/" + entry.Name(); {
		case entry.IsDir():
			r.readLooseRefs(common, ref)
		case strings.HasSuffix(ref, ".lock"):
			r.Locks[ref] = look(filepath.Join(common, ref)).Stamp
		case entry.Type().IsRegular():
			content, _ := os.ReadFile(filepath.Join(common, ref)) // it has just been packed
			if value := strings.TrimSpace(string(content)); isID(value) || strings.HasPrefix(value, symbolic+"refs/") {
				r.Refs[ref] = value
			}
		}
	}
}

func isID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

// readSmall is empty for all but a regular file.
func readSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	content, _ := os.ReadFile(path) // it has just gone
	return string(content)
}

// stashID is the commit of a line of a reflog, or empty.
func stashID(line string) string {
	if fields := strings.SplitN(line, " ", 3); len(fields) == 3 && isID(fields[1]) {
		return fields[1]
	}
	return ""
}

func stashIDs(lines []string) (ids []string) {
	for _, line := range lines {
		ids = append(ids, stashID(line))
	}
	return ids
}
