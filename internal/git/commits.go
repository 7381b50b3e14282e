package git

import (
	"context"
	"fmt"
	"strings"
)

// Tree is a commit's tree.
func (r *Repo) Tree(ctx context.Context, commit string) (string, error) {
	return r.read(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// Commit makes a commit. No hook sees it, it is not signed, and no ref moves.
func (r *Repo) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return r.feed(ctx, message+"\n", args...)
}

// nameInUTF8 has git convert the user's name from their commit encoding, by way of a commit that nothing keeps.
func (g Git) nameInUTF8(ctx context.Context) (string, error) {
	tree, err := g.read(ctx, "mktree")
	if err != nil {
		return "", err
	}
	commit, err := g.read(ctx, "commit-tree", "--no-gpg-sign", "-m", "name", tree)
	if err != nil {
		return "", err
	}
	return g.read(ctx, "rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%an", commit)
}

// Touching lists the commits after from, up to to, each of which changes all the paths. Of very many it looks at the first.
func (r *Repo) Touching(ctx context.Context, from, to string, paths []string) (commits []string, _ error) {
	const most = 100
	pathspecs := []string{"--"}
	for _, path := range paths[:min(len(paths), most)] {
		pathspecs = append(pathspecs, ":(literal)"+path)
	}
	some, err := r.read(ctx, append([]string{"rev-list", "--full-history", "--no-merges", from + ".." + to}, pathspecs...)...)
	if err != nil || some == "" {
		return nil, err
	}
	output, err := r.feed(ctx, some+"\n", append([]string{"diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-renames"}, pathspecs...)...)
	commit, missing := "", 0
	for field := range strings.SplitSeq(strings.TrimSuffix(output, "\x00"), "\x00") {
		if len(field) == len(to) && strings.Contains(some, field) {
			commit, missing = field, len(pathspecs)-1
		} else if missing--; missing == 0 {
			commits = append(commits, commit)
		}
	}
	return commits, err
}

// Subjects are those of a commit's newest ancestors, but for merges.
func (r *Repo) Subjects(ctx context.Context, commit string, count int) ([]string, error) {
	subjects, err := r.read(ctx, "rev-list", "--no-commit-header", "--no-merges", "--format=%s", fmt.Sprint("--max-count=", count), "--end-of-options", commit, "--")
	return strings.FieldsFunc(subjects, func(r rune) bool { return r == '\n' }), err
}

// MergeBase is the newest commit that two others share, or the second if they share none.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (string, error) {
	base, err := r.read(ctx, "merge-base", a, b)
	if exitedWith(err, 1) {
		return b, nil
	}
	return base, err
}
