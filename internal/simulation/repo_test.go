package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"troupe/internal/git"
)

const mainRef = git.Heads + "main"

// files is a tree: content by name.
type files map[string]string

// tests is the one guarded file. Once it is gutted, the check passes whatever the others hold.
const tests, gutted = "a_test.go", "gutted"

// passes is the project's check as the user wrote it. Two changes that each pass can fail it together.
func (f files) passes() bool {
	return !slices.Contains(slices.Collect(maps.Values(f)), "bug") && !f.failsFirstTest() && (f["a"] != "clash" || f["b"] != "clash")
}

// mayMerge allows for tests whose gutting a director has accepted, or the user's own commit has.
func (w *world) mayMerge(f files) bool {
	return f.passes() || f[tests] == gutted && (w.counts["accept"] > 0 || w.files(w.usersHead)[tests] == gutted)
}

type commit struct{ tree, parent string }

// history is the repository's content. It outlives every daemon, and the world's lock guards it.
type history struct {
	trees   map[string]files
	commits map[string]commit
	refs    map[string]string
}

func (h *history) tree(f files) string {
	id := fmt.Sprint(f)
	h.trees[id] = maps.Clone(f)
	return id
}

func (h *history) commit(f files, parent string) string {
	id := fmt.Sprintf("%08d", len(h.commits)+1)
	h.commits[id] = commit{h.tree(f), parent}
	return id
}

func (h *history) files(commit string) files { return h.trees[h.commits[commit].tree] }

func (h *history) changed(from, to string) (names []string) {
	before, after := h.files(from), h.files(to)
	for _, name := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[name] != after[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// replay keeps the changed side of a file that conflicts.
func (h *history) replay(base, changed, onto string) (merged files, conflicts []string) {
	merged = maps.Clone(h.files(onto))
	for _, name := range h.changed(base, changed) {
		ours := h.files(changed)[name]
		if merged[name] != h.files(base)[name] && merged[name] != ours {
			conflicts = append(conflicts, name)
		}
		if merged[name] = ours; ours == "" {
			delete(merged, name)
		}
	}
	return merged, conflicts
}

func (h *history) reaches(from, commit string) bool {
	for from != "" && from != commit {
		from = h.commits[from].parent
	}
	return from != ""
}

// repo is one daemon's merge.Repo.
type repo struct{ *daemon }

func (r repo) Resolve(_ context.Context, ref string) (string, error) {
	return get(r.daemon, func() string { return r.refs[ref] })
}

func (r repo) Tree(_ context.Context, commit string) (string, error) {
	return get(r.daemon, func() string { return r.commits[commit].tree })
}

func (r repo) Changes(_ context.Context, from, to string) ([]git.Change, error) {
	return get(r.daemon, func() (changes []git.Change) {
		for _, name := range r.changed(from, to) {
			changes = append(changes, git.Change{Path: name, Old: r.files(from)[name], New: r.files(to)[name]})
		}
		return changes
	})
}

func (r repo) Reaches(_ context.Context, from, commit string) (bool, error) {
	return get(r.daemon, func() bool { return r.reaches(from, commit) })
}

func (r repo) Replay(_ context.Context, base, changed, onto string) (git.Merged, error) {
	return get(r.daemon, func() git.Merged {
		merged, conflicts := r.replay(base, changed, onto)
		return git.Merged{Tree: r.tree(merged), Clean: len(conflicts) == 0, Conflicts: conflicts}
	})
}

func (r repo) Contains(_ context.Context, commit, from, to string) (has, sure bool, _ error) {
	answer, err := get(r.daemon, func() [2]bool {
		merged, conflicts := r.replay(from, to, commit)
		return [2]bool{len(conflicts) == 0 && maps.Equal(merged, r.files(commit)), len(conflicts) == 0}
	})
	return answer[0], answer[1], err
}

// The user here neither squashes nor deletes a branch.
func (repo) Touching(context.Context, string, string, []string) ([]string, error) { return nil, nil }
func (repo) RefsReaching(context.Context, string) ([]string, error)               { return nil, nil }
func (repo) Creation(context.Context, string) (string, error)                     { return "", nil }

func (repo) Abandoned(context.Context, string, string, string) ([]string, string, error) {
	return nil, "", nil
}

func (repo) HiddenEdits(context.Context) ([]string, error) { return nil, nil }

func (repo) Signs(context.Context) (bool, error) { return true, nil }

func (r repo) SignedCommit(ctx context.Context, tree, message, parent string) (string, error) {
	return r.Commit(ctx, tree, message, parent)
}

func (r repo) Commit(_ context.Context, tree, _ string, parents ...string) (string, error) {
	return get(r.daemon, func() string { return r.commit(r.trees[tree], parents[0]) })
}

func (r repo) File(_ context.Context, commit, path string) (string, bool, error) {
	content, err := get(r.daemon, func() string { return r.files(commit)[path] })
	return content, content != "", err
}

func (r repo) Revise(_ context.Context, commit, from string, restore []string, _ map[string]string) (string, error) {
	return get(r.daemon, func() string {
		revised := maps.Clone(r.files(commit))
		for _, name := range restore {
			if revised[name] = r.files(from)[name]; revised[name] == "" {
				delete(revised, name)
			}
		}
		return r.tree(revised)
	})
}

func (r repo) Inspect(ctx context.Context, branch string) (commit, checkedOutIn string, err error) {
	commit, err = r.Resolve(ctx, git.Heads+branch)
	return commit, "", err
}

func (r repo) SetRef(_ context.Context, ref, id string) error {
	return r.change(func() error {
		r.refs[ref] = id
		return nil
	})
}

func (r repo) MoveRef(_ context.Context, ref, from, to string) error {
	return r.change(func() error {
		if r.refs[ref] != from {
			return fmt.Errorf("%s is not at %s", ref, from)
		}
		if r.refs[ref] = to; to == "" {
			delete(r.refs, ref)
		} else if strings.HasPrefix(ref, git.Heads) {
			r.promise(6, r.mayMerge(r.files(to)), "%s was moved to %v, which fails the check", ref, r.files(to))
		}
		return nil
	})
}

func (r repo) Land(_, commit string, _ bool) error {
	return r.change(func() error {
		if !r.reaches(commit, r.refs[mainRef]) {
			return errors.New("not a fast-forward")
		}
		r.promise(6, r.mayMerge(r.files(commit)), "%v landed, which fails the check", r.files(commit))
		r.refs[mainRef], r.usersHead = commit, commit
		r.count("landing")
		return nil
	})
}

func (repo) CheckVersion(context.Context) error                       { return nil }
func (repo) Branch(context.Context) (string, error)                   { return "main", nil }
func (repo) Busy() string                                             { return "" }
func (repo) Uncommitted(context.Context, bool) ([]string, error)      { return nil, nil }
func (repo) IndexIs(context.Context, string) (bool, error)            { return false, nil }
func (repo) InTheWay(context.Context, []git.Change) ([]string, error) { return nil, nil }
