package git

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Merged is the result of a merge. After a conflict its tree has markers wherever git can put them.
type Merged struct {
	Tree  string
	Clean bool
	// Conflicts are paths, and Reasons git's words on them.
	Conflicts, Reasons []string
	// LostChange and LostOnto are the paths in which a merge driver dropped that side's edits.
	LostChange, LostOnto []string
}

// Replay makes the change from base to changed again on top of onto, as `git merge changed` would with onto checked out.
// History plays no part, so nothing comes along that base has and onto lacks.
// In a conflict the change comes first, and a file that can have no markers is as the change has it.
func (r *Repo) Replay(ctx context.Context, base, changed, onto string) (Merged, error) {
	if base == onto {
		tree, err := r.Tree(ctx, changed)
		return Merged{Tree: tree, Clean: true}, err
	}
	s, err := r.sidesOf(ctx, base, changed, onto)
	if err != nil {
		return Merged{}, err
	}
	merged, err := s.merge(ctx, r.Git, s.onto, s.changed)
	if err == nil && len(r.withoutDrivers) > 0 {
		err = r.findLost(ctx, s, &merged)
	}
	if err != nil || merged.Clean {
		return merged, err
	}
	turned, err := s.merge(ctx, r.Git, s.changed, s.onto)
	if err != nil {
		return Merged{}, err
	}
	both := slices.DeleteFunc(turned.Conflicts, func(path string) bool { return !slices.Contains(merged.Conflicts, path) })
	if len(both) > 0 {
		merged.Tree, err = r.Revise(ctx, merged.Tree, turned.Tree, both, nil)
	}
	return merged, err
}

// Contains tells whether a commit has a change. It is not sure if the same lines have since been changed again.
func (r *Repo) Contains(ctx context.Context, commit, from, to string) (has, sure bool, _ error) {
	tree, treeErr := r.Tree(ctx, commit)
	s, err := r.sidesOf(ctx, from, to, commit)
	if err := cmp.Or(treeErr, err); err != nil {
		return false, false, err
	}
	// A driver that drops the change would make it seem to be there.
	merged, err := s.merge(ctx, r.withConfig(r.withoutDrivers...), s.onto, s.changed)
	return merged.Clean && merged.Tree == tree, merged.Clean, err
}

// sides are children of a base. They stand in for --merge-base, which git 2.38 lacks.
type sides struct{ base, changed, onto string }

func (r *Repo) sidesOf(ctx context.Context, base, changed, onto string) (sides, error) {
	changed, changedErr := r.Commit(ctx, changed+"^{tree}", "changed", base)
	onto, err := r.Commit(ctx, onto+"^{tree}", "onto", base)
	return sides{base, changed, onto}, cmp.Or(changedErr, err)
}

func (s sides) merge(ctx context.Context, g Git, ours, theirs string) (Merged, error) {
	output, err := g.withConfig("merge.conflictStyle=merge").read(ctx, "merge-tree", "--write-tree", "--name-only", "-z", ours, theirs)
	if err != nil && (!exitedWith(err, 1) || output == "") {
		return Merged{}, err
	}
	paths, messages, _ := strings.Cut(output, "\x00\x00")
	fields := strings.Split(strings.TrimSuffix(paths, "\x00"), "\x00")
	merged := Merged{Tree: fields[0], Clean: err == nil, Conflicts: fields[1:]}
	names := strings.NewReplacer(s.changed, "this work", s.onto, "the other side")
	for field := range strings.SplitSeq(messages, "\x00") {
		if strings.HasPrefix(field, "CONFLICT (") && strings.Contains(field, "): ") {
			merged.Reasons = append(merged.Reasons, names.Replace(strings.TrimSpace(field)))
		}
	}
	return merged, nil
}

// findLost names the files that a driver made exactly one side's, where a merge of their lines gives something else.
func (r *Repo) findLost(ctx context.Context, s sides, merged *Merged) error {
	plain, err := s.merge(ctx, r.withConfig(r.withoutDrivers...), s.onto, s.changed)
	if err != nil || plain.Tree == merged.Tree && plain.Clean {
		return err
	}
	driven, drivenErr := r.Changes(ctx, plain.Tree, merged.Tree)
	changed, changedErr := r.Changes(ctx, s.base, s.changed)
	onto, err := r.Changes(ctx, s.base, s.onto)
	if err := cmp.Or(drivenErr, changedErr, err); err != nil {
		return err
	}
	// In a binary file's conflict, the plain merge leaves one side's too.
	for _, path := range slices.Compact(slices.Sorted(slices.Values(append(Paths(driven), plain.Conflicts...)))) {
		blob, err := r.Resolve(ctx, merged.Tree+":"+path)
		wrote := func(c Change) bool { return c.New == blob } // under any name, as one side may have renamed it
		switch {
		case err != nil:
			return err
		case blob == "" || slices.Contains(merged.Conflicts, path):
		case slices.ContainsFunc(onto, wrote):
			merged.LostChange = append(merged.LostChange, path)
		case slices.ContainsFunc(changed, wrote):
			merged.LostOnto = append(merged.LostOnto, path)
		}
	}
	return nil
}
