package merge

import (
	"context"
	"regexp"
	"strings"

	"troupe/internal/git"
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

// IsLasting is false of the refs that troupe moves and removes, which cannot be relied on to keep a commit.
func IsLasting(ref string) bool {
	return !strings.HasPrefix(ref, git.Heads+branchPrefix) && !strings.HasPrefix(ref, git.Heads+sparePrefix) && !strings.HasPrefix(ref, BaseRefs)
}

// KeptRef names a ref that keeps a commit for good.
func KeptRef(why, name, commit string) string {
	return "refs/troupe/" + why + "/" + Slug(name) + "-" + commit[:8]
}

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// Slug makes any text fit for a ref or a directory's name.
func Slug(text string) string {
	if text = strings.Trim(render.Cut(unfitForName.ReplaceAllString(text, "-"), 40), "-"); text == "" {
		return "x"
	}
	return text
}

// IntegrationOf is the id of a director's integration branch for one of the user's.
func IntegrationOf(project, director, onto string) string { return run.Digest(project, director, onto) }

// NewSpec chooses a director's integration branch for the branch that is checked out.
func (c Checkout) NewSpec(ctx context.Context, director string) (spec run.MergeSpec, _ error) {
	if err := c.CheckVersion(ctx); err != nil {
		return spec, err
	}
	onto, err := c.Branch(ctx)
	if err != nil {
		return spec, err
	}
	if onto == "" {
		return spec, run.Errorf(run.InvalidRequest,
			"no branch is checked out in %s, so work in a worktree would have nowhere to land; switch to one", c.Project)
	}
	head, err := c.Resolve(ctx, git.Heads+onto)
	if err == nil && head == "" {
		err = run.Errorf(run.InvalidRequest, "%s has no commit yet for a worktree to start from; make one, or go without a worktree", onto)
	}
	spec = run.MergeSpec{Integration: IntegrationOf(c.Project, director, onto), Onto: onto, Prefix: branchPrefix}
	if taken, _ := c.Resolve(ctx, git.Heads+"troupe"); taken != "" { // git allows no branch below another
		spec.Prefix = sparePrefix
	}
	return spec, err
}
