package git

import (
	"context"
	"path/filepath"
	"strings"
)

// Screen returns those of the changed files that may be staged. Git reads no other.
type Screen func(context.Context, Unstaged) ([]string, error)

// Screened is the same worktree, with a screen before Stage and Peek. What that holds back is not among Skipped.
func (w *Worktree) Screened(screen Screen) *Worktree {
	screened := *w
	screened.screen = screen
	return &screened
}

// Unstaged is how a worktree differs from its index.
type Unstaged struct {
	Changed, Deleted []string

	git    Git
	format string
	status status
}

// IsNew reports whether the index lacks a changed file.
func (u Unstaged) IsNew(path string) bool { return u.status.untracked[path] }

// HasDeletedContent reports whether a file has the very bytes of one that was deleted.
func (u Unstaged) HasDeletedContent(path string) bool {
	return len(u.Deleted) > 0 && u.status.deletedBlobs[rawID(filepath.Join(u.git.dir, path), u.format)]
}

// TrackedDirs are the directories of the last commit.
func (u Unstaged) TrackedDirs(ctx context.Context) ([]string, error) {
	return u.git.Dirs(ctx, "HEAD")
}

// Dirs are the directories and submodules of a commit.
func (g Git) Dirs(ctx context.Context, commit string) ([]string, error) {
	return g.list(ctx, "ls-tree", "-r", "-d", "-z", "--name-only", commit)
}

// InLFS reports whether git would store a pointer in place of a file.
func (u Unstaged) InLFS(ctx context.Context, path string) (bool, error) {
	output, err := u.git.feed(ctx, path+"\x00", "check-attr", "-z", "--stdin", "filter")
	return strings.HasSuffix(output, "\x00lfs\x00"), err
}
