package merge

import (
	"context"
	"fmt"

	"troupe/internal/git"
	"troupe/internal/render"
)

// NameLost says whose edits the user's merge drivers left out of a replay of a worker's commit, and keeps that commit if they are its.
func NameLost(ctx context.Context, repo Repo, name, commit string, merged git.Merged) (notes []string, err error) {
	if paths := merged.LostChange; len(paths) > 0 {
		ref := KeptRef("dropped", name, commit)
		notes = append(notes, fmt.Sprintf("a merge driver dropped the edits of %s to %s; they are kept as %s", name, render.List(paths), ref))
		err = repo.SetRef(ctx, ref, commit)
	}
	if paths := merged.LostOnto; len(paths) > 0 {
		notes = append(notes, fmt.Sprintf("a merge driver took %s as %s has it, and dropped the branch's own edits", render.List(paths), name))
	}
	return notes, err
}
