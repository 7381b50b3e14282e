package merge

import (
	"context"
	"slices"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Work on uncommitted files has an integration branch of its own. A commit of those files stands in for the user's branch,
// so an edit of theirs is replayed and checked as a new commit would be.

// Files commits the checkout's files on head, and moves no ref. The same files give the same commit.
type Files func(ctx context.Context, head string) (commit string, leftOut []string, _ error)

// filesRefs starts the ref that has the files as troupe last saw them on a branch.
const filesRefs = "refs/troupe/uncommitted/"

// readFiles is a commit of the user's files on a branch, and empty if that is gone.
// While the checkout is elsewhere, they count as unchanged.
func (c Checkout) readFiles(ctx context.Context, onto string) (commit string, leftOut []string, _ error) {
	ref := KeptRef("uncommitted", onto, run.Digest(c.Project, onto))
	head, err := c.Resolve(ctx, git.Heads+onto)
	if err != nil || head == "" {
		return "", nil, err
	}
	last, err := c.Resolve(ctx, ref)
	if err != nil {
		return "", nil, err
	}
	if current, err := c.Branch(ctx); err != nil || current != onto || c.Busy() != "" {
		return last, nil, err
	}
	commit, leftOut, err = c.Files(ctx, head)
	if err != nil && ctx.Err() == nil { // an editor may have replaced a file while git read it
		commit, leftOut, err = c.Files(ctx, head)
	}
	if current, _ := c.Branch(ctx); err != nil || current != onto || commit == last {
		return last, leftOut, err
	}
	if err = c.SetRef(ctx, ref, commit); err != nil && last != "" {
		err = nil // another reader is writing it
	}
	return commit, leftOut, err
}

// countApplied is how many of the first merges the user's files have.
func (b *branch) countApplied(ctx context.Context) (int, error) {
	for i, m := range slices.Backward(b.stored.Merges) {
		if has, _, err := b.Contains(ctx, b.head, b.stored.Base(), m.Commit); err != nil || has {
			return i + 1, err
		}
	}
	return 0, nil
}

// keepApplied keeps work that no commit of the user's has, with their files from before it.
func (b *branch) keepApplied(ctx context.Context, merges []store.Merge) error {
	tip := merges[len(merges)-1].Commit
	return b.SetRef(ctx, KeptRef("applied", b.stored.Onto, tip), tip)
}
