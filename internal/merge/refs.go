package merge

import (
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/lazy"
	"troupe/internal/render"
	"troupe/internal/run"
)

// troupe's branches start with branchPrefix, or with sparePrefix where the user has a branch of that name.
const (
	branchPrefix = "troupe/"
	sparePrefix  = "troupe-work/"
	// suffix is how many characters at the end of an integration branch's name make it unique.
	suffix = 6
)

// BaseRefs starts the ref that keeps a worker's base while it repairs a conflict.
const BaseRefs = "refs/troupe/base/"

// SentRefs starts the ref with the files that a worker's machine last sent home, and LateRefs those with what came after its loss.
const (
	SentRefs = "refs/troupe/sent/"
	LateRefs = "refs/troupe/late/"
)

// IsLasting is false of the refs that troupe moves and removes, which cannot be relied on to keep a commit.
func IsLasting(ref string) bool {
	moved := []string{git.Heads + branchPrefix, git.Heads + sparePrefix, BaseRefs, SentRefs, filesRefs}
	return !slices.ContainsFunc(moved, func(prefix string) bool { return strings.HasPrefix(ref, prefix) })
}

// KeptRef names a ref that keeps a commit for good.
func KeptRef(why, name, commit string) string {
	return "refs/troupe/" + why + "/" + Slug(name) + "-" + commit[:8]
}

var unfitForName = lazy.Regexp(`[^A-Za-z0-9_]+`)

// Slug makes any text fit for a ref or a directory's name.
func Slug(text string) string {
	if text = strings.Trim(render.Cut(unfitForName().ReplaceAllString(text, "-"), 40), "-"); text == "" {
		return "x"
	}
	return text
}

// IntegrationOf is the id of a director's integration branch that has the same target as another.
func IntegrationOf(project, director, onto, other string) string {
	return run.IntegrationID(project, director, onto, run.IsUncommitted(other))
}
