package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

const uncommittedMessage = "The user's uncommitted changes\n"

// CommitFiles is a commit on head of the checkout's files as they are, or head if they do not differ. The index stays as it is.
// The same files give the same commit. Nested repositories and changes in submodules are left out.
func (r *Repo) CommitFiles(ctx context.Context, head string, screen Screen) (string, error) {
	g, discard, err := r.forOwnIndex().onCopyOf(filepath.Join(r.gitDir, "index"), r.gitDir)
	if err != nil {
		return "", err
	}
	defer discard()
	status, err := g.status(ctx, r.format)
	if err == nil {
		status.changed, err = screen(ctx, Unstaged{Changed: status.changed, Deleted: status.deleted, git: g, format: r.format, status: status})
	}
	if err != nil {
		return "", err
	}
	staged, err := g.add(ctx, r.gitDir, status, func(string) bool { return true })
	if err != nil {
		return "", err
	}
	if tree, err := r.Tree(ctx, head); err != nil || tree == staged.Tree {
		return head, err
	}
	date, err := r.read(ctx, "rev-list", "-1", "--no-commit-header", "--format=@%ct +0000", head)
	if err != nil {
		return "", err
	}
	for _, who := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		g = g.withEnv(who+"NAME=troupe", who+"EMAIL=troupe@localhost", who+"DATE="+date)
	}
	return g.feed(ctx, uncommittedMessage, "commit-tree", "--no-gpg-sign", staged.Tree, "-p", head)
}

// Apply makes in the checkout's files the change from one commit to another. The index and HEAD stay as they are.
// It writes nothing unless each file to change is as from has it. Like Land, it cannot be cancelled.
func (r *Repo) Apply(from, to string) error {
	ctx := context.Background()
	// A sparse checkout would leave a new file in this index alone.
	g, discard, err := r.forOwnIndex().withConfig("core.sparseCheckout=false").onCopyOf(filepath.Join(r.gitDir, "index"), r.gitDir)
	if err != nil {
		return err
	}
	defer discard()
	if err := g.run(ctx, "read-tree", "--reset", from); err != nil {
		return err
	}
	if err := g.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	return g.outliveDaemon("read-tree", "-m", "-u", from, to)
}

// outliveDaemon runs a command that writes the user's files. A pipe would break with the daemon, and end git at its next word.
func (g Git) outliveDaemon(args ...string) (err error) {
	if g.stderr, err = os.CreateTemp("", "troupe-land"); err != nil {
		return err
	}
	defer g.stderr.Close()
	if err := os.Remove(g.stderr.Name()); err != nil {
		return err
	}
	return g.run(context.Background(), args...)
}

// HiddenEdits are the changed files that git is told to overlook, by assume-unchanged or skip-worktree. CommitFiles overlooks them too.
func (r *Repo) HiddenEdits(ctx context.Context) ([]string, error) {
	o, err := r.outline(ctx)
	if err != nil || len(o.flagged) == 0 {
		return nil, err
	}
	g, discard, err := r.forOwnIndex().onCopyOf(filepath.Join(r.gitDir, "index"), r.gitDir)
	if err != nil {
		return nil, err
	}
	defer discard()
	if err := g.unhideAmong(ctx, o.flagged); err != nil {
		return nil, err
	}
	changed, err := g.list(ctx, "diff", "--name-only", "-z", "--ignore-submodules")
	return slices.DeleteFunc(changed, func(path string) bool { return !slices.Contains(o.flagged, path) }), err
}
