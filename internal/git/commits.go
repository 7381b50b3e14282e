package git

import (
	"cmp"
	"context"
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

// Merged is the result of a merge. After a conflict its tree has markers wherever git can put them.
type Merged struct {
	Tree  string
	Clean bool
	// Conflicts are paths, and Reasons git's words on them.
	Conflicts, Reasons []string
}

// Replay makes the change from base to changed again on top of onto. History plays no part, so nothing
// comes along that base has and onto lacks.
func (r *Repo) Replay(ctx context.Context, base, changed, onto string) (Merged, error) {
	if base == onto {
		tree, err := r.Tree(ctx, changed)
		return Merged{Tree: tree, Clean: true}, err
	}
	// Children of base stand in for --merge-base, which git 2.38 lacks.
	ours, oursErr := r.Commit(ctx, changed+"^{tree}", "ours", base)
	theirs, err := r.Commit(ctx, onto+"^{tree}", "theirs", base)
	if err := cmp.Or(oursErr, err); err != nil {
		return Merged{}, err
	}
	output, err := r.withConfig("merge.conflictStyle=merge").read(ctx, "merge-tree", "--write-tree", "--name-only", "-z", ours, theirs)
	if err != nil && (!exitedWith(err, 1) || output == "") {
		return Merged{}, err
	}
	paths, messages, _ := strings.Cut(output, "\x00\x00")
	fields := strings.Split(strings.TrimSuffix(paths, "\x00"), "\x00")
	merged := Merged{Tree: fields[0], Clean: err == nil, Conflicts: fields[1:]}
	sides := strings.NewReplacer(ours, "this work", theirs, "the other side")
	for field := range strings.SplitSeq(messages, "\x00") {
		if strings.HasPrefix(field, "CONFLICT (") && strings.Contains(field, "): ") {
			merged.Reasons = append(merged.Reasons, sides.Replace(strings.TrimSpace(field)))
		}
	}
	return merged, nil
}
