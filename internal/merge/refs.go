package merge

import (
	"strings"

	"troupe/internal/git"
	"troupe/internal/store"
)

// troupe's branches start with branchPrefix, or with sparePrefix where the user has a branch of that name.
const (
	branchPrefix = "troupe/"
	sparePrefix  = "troupe-work/"
)

const baseRefs = "refs/troupe/base/"

// isLasting is false of the refs that troupe moves and removes, which cannot be relied on to keep a commit.
func isLasting(ref string) bool {
	return !strings.HasPrefix(ref, git.Heads+branchPrefix) && !strings.HasPrefix(ref, git.Heads+sparePrefix) &&
		!strings.HasPrefix(ref, baseRefs)
}

func baseRef(record store.Worktree) string { return baseRefs + record.Worker }

func keptRef(why, name, commit string) string {
	return "refs/troupe/" + why + "/" + slug(name) + "-" + commit[:8]
}
