package git

import "context"

// Signs reports whether the user's `git commit` would sign.
func (r *Repo) Signs(ctx context.Context) (bool, error) {
	value, err := r.read(ctx, "config", "--type=bool", "--default=false", "commit.gpgSign")
	return value == "true", err
}

// SignedCommit is Commit with the user's key.
func (r *Repo) SignedCommit(ctx context.Context, tree, message, parent string) (string, error) {
	g := r.Git
	g.hold = nil // an agent that the signer starts would keep the lock for good
	return g.feed(ctx, message+"\n", "commit-tree", "--gpg-sign", "-p", parent, tree)
}
