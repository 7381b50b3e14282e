package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// Busy names the operation that the checkout is in the middle of, if any.
func (r *Repo) Busy() string {
	for _, state := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"}, {"BISECT_LOG", "bisect"},
	} {
		if _, err := os.Lstat(filepath.Join(r.gitDir, state[0])); err == nil {
			return state[1]
		}
	}
	return ""
}

// Uncommitted lists the checkout's staged and unstaged changes, and if asked what is untracked.
func (r *Repo) Uncommitted(ctx context.Context, untracked bool) ([]string, error) {
	mode := "no"
	if untracked {
		mode = "normal"
	}
	entries, err := r.list(ctx, "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "--untracked-files="+mode)
	for i, entry := range entries {
		entries[i] = entry[min(3, len(entry)):]
	}
	return entries, err
}

// IndexIs reports whether what is staged is exactly a commit's content.
func (r *Repo) IndexIs(ctx context.Context, commit string) (bool, error) {
	return r.holds(ctx, "diff-index", "--cached", "--quiet", commit, "--")
}

// InTheWay lists what the user has changed, or has without git tracking it, where the changes would write.
func (r *Repo) InTheWay(ctx context.Context, changes []Change) ([]string, error) {
	touched := pathSet(changes)
	blocked, err := r.Uncommitted(ctx, false)
	if err != nil {
		return nil, err
	}
	untracked, err := r.Obstructing(ctx, changes)
	blocked = append(slices.DeleteFunc(blocked, func(path string) bool { return !touched[path] }), untracked...)
	slices.Sort(blocked)
	return slices.Compact(blocked), err
}

// Obstructing lists what the checkout has where the changes would add a file.
func (r *Repo) Obstructing(ctx context.Context, changes []Change) (blocked []string, _ error) {
	touched := pathSet(changes)
	for _, c := range changes {
		if c.Old != "" {
			continue
		}
		if info, err := os.Lstat(filepath.Join(r.Root, c.Path)); err == nil && info.IsDir() {
			inside, err := r.list(ctx, "ls-files", "-z", "--others", "--directory", "--no-empty-directory", "--", ":(literal)"+c.Path)
			if err != nil {
				return nil, err
			}
			blocked = append(blocked, inside...)
		} else if file := r.firstFile(c.Path); file == c.Path || file != "" && !touched[file] {
			blocked = append(blocked, file)
		}
	}
	slices.Sort(blocked)
	return slices.Compact(blocked), nil
}

// firstFile is the first step of a path that exists and is no directory, if there is one.
func (r *Repo) firstFile(path string) (file string) {
	for ; path != "."; path = filepath.Dir(path) {
		if info, err := os.Lstat(filepath.Join(r.Root, path)); err == nil && !info.IsDir() {
			file = path
		}
	}
	return file
}

// Land fast-forwards the checked-out branch to a commit, or with squash only stages the difference.
// It cannot be cancelled, which would leave the checkout half written.
func (r *Repo) Land(branch, commit string, squash bool) error {
	args := []string{"merge", "--quiet", "--ff-only", "--no-stat", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"}
	if squash {
		args = append(args, "--squash")
	}
	// With some default strategies, such as `ours`, git makes a merge commit in spite of --ff-only.
	// Unlike -c, --config-env takes a branch whose name has an equals sign.
	g := r.in(r.dir, "--config-env=branch."+branch+".mergeOptions=TROUPE_NOTHING").withConfig("pull.twohead=ort").
		withEnv("TROUPE_NOTHING=", "GIT_REFLOG_ACTION=troupe land")
	return g.outliveDaemon(append(args, commit)...)
}
