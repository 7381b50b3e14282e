package merge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"troupe/internal/git"
	"troupe/internal/render"
	"troupe/internal/run"
)

// maxBranchName leaves room for git's lock file in a directory entry.
const maxBranchName = 200

// Target is where a director wants work to land. The zero value means the branch that is checked out.
type Target struct {
	Branch      string
	Uncommitted bool
}

// NewSpec chooses a director's integration branch for the branch that is checked out.
func (c Checkout) NewSpec(ctx context.Context, director string) (run.MergeSpec, error) {
	return c.SpecFor(ctx, director, Target{})
}

// SpecFor chooses a director's integration branch for a target. It changes nothing: Establish must follow.
func (c Checkout) SpecFor(ctx context.Context, director string, t Target) (spec run.MergeSpec, err error) {
	if err := c.CheckVersion(ctx); err != nil {
		return spec, err
	}
	if spec.Onto, err = c.Branch(ctx); err != nil {
		return spec, err
	}
	switch {
	case t.Branch != "":
		err = c.planNamed(ctx, &spec, t.Branch)
	case t.Uncommitted && c.Busy() != "":
		err = run.Errorf(run.InvalidRequest, "the checkout is in the middle of a %s; finish or abort it before a worker starts from your files", c.Busy())
	case spec.Onto == "":
		err = run.Errorf(run.InvalidRequest,
			"no branch is checked out in %s, so work in a worktree would have nowhere to land; switch to one", c.Project)
	default:
		_, err = c.firstCommit(ctx, git.Heads+spec.Onto, spec.Onto)
	}
	spec.Integration, spec.Prefix = run.IntegrationID(c.Project, director, spec.Onto, t.Uncommitted), branchPrefix
	if taken, _ := c.Resolve(ctx, git.Heads+"troupe"); taken != "" { // git allows no branch below another
		spec.Prefix = sparePrefix
	}
	return spec, err
}

func (c Checkout) firstCommit(ctx context.Context, revision, name string) (string, error) {
	commit, err := c.Resolve(ctx, revision)
	if err == nil && commit == "" {
		err = run.Errorf(run.InvalidRequest, "%s has no commit yet for a worktree to start from; make one, or go without a worktree", name)
	}
	return commit, err
}

// planNamed turns a spec for the checked-out branch into one for a named branch. A new one starts as `git switch` would start it:
// from a remote's branch of that name, or else from the current commit.
func (c Checkout) planNamed(ctx context.Context, spec *run.MergeSpec, name string) error {
	refuse := func(why string) error {
		return run.Errorf(run.InvalidRequest, "%.200q cannot be the branch for this work: %s", name, why)
	}
	valid, err := c.isBranchName(ctx, name)
	switch {
	case err != nil:
		return err
	case !valid:
		return refuse(fmt.Sprintf("git allows no such name, or it is over %d bytes; choose one such as fix/login", maxBranchName))
	case !IsLasting(git.Heads + name):
		return refuse("troupe moves and removes the branches there; choose another name")
	}
	refs, err := c.Refs(ctx)
	if err != nil {
		return err
	}
	current := spec.Onto
	spec.Onto, spec.Named = name, true
	if i := slices.IndexFunc(refs, func(r git.Ref) bool { return r.Name == git.Heads+name }); i >= 0 && refs[i].Symbolic {
		return refuse("it only stands for another branch; name that one")
	} else if i >= 0 {
		return nil
	}
	if why := whyNotNew(name, refs); why != "" {
		return refuse(why)
	}
	remote := slices.DeleteFunc(refs, func(r git.Ref) bool {
		rest, isRemote := strings.CutPrefix(r.Name, git.Remotes)
		_, branch, _ := strings.Cut(rest, "/")
		return !isRemote || branch != name
	})
	switch {
	case len(remote) == 0:
		spec.From = current
		spec.Start, err = c.firstCommit(ctx, "HEAD", c.Project)
	case slices.ContainsFunc(remote, func(r git.Ref) bool { return r.ID != remote[0].ID }):
		err = refuse(fmt.Sprintf("several remotes have it, at different commits; make it from one, as with `git branch %s %s`",
			render.ShellWord(name), render.ShellWord(strings.TrimPrefix(remote[0].Name, git.Remotes))))
	default:
		spec.Start = remote[0].Name
	}
	return err
}

func (c Checkout) isBranchName(ctx context.Context, name string) (bool, error) {
	if len(name) > maxBranchName || !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return false, nil
	}
	return c.IsBranchName(ctx, name)
}

// whyNotNew finds fault with a new branch that git could not make, or that the user's later commands would take for something else.
func whyNotNew(name string, refs []git.Ref) string {
	lower := strings.ToLower(name)
	first, _, nested := strings.Cut(lower, "/")
	switch {
	case first == "troupe" || first == "troupe-work":
		return "troupe's own branches need that name; choose another"
	case nested && slices.Contains([]string{"refs", "heads", "tags", "remotes"}, first), lower == "head", strings.HasSuffix(name, "_HEAD") && !nested,
		len(name) >= 40 && strings.Trim(lower, "0123456789abcdef") == "":
		return "git would take it for another ref or a commit; give a plain name, such as fix/login"
	}
	for _, ref := range refs {
		branch, isBranch := strings.CutPrefix(ref.Name, git.Heads)
		switch other := strings.ToLower(branch); {
		case isBranch && other == lower:
			return fmt.Sprintf("it differs only in letter case from the branch %s; name that one, or choose another", branch)
		case isBranch && (strings.HasPrefix(other, lower+"/") || strings.HasPrefix(lower, other+"/")):
			return fmt.Sprintf("git cannot have it beside the branch %s; choose another name", branch)
		case ref.Name == git.Tags+name:
			return "a tag has that name; choose another"
		case nested && strings.HasPrefix(strings.ToLower(ref.Name), git.Remotes+first+"/"):
			return fmt.Sprintf("%s is a remote; give the name without that", first)
		}
	}
	return ""
}

// Establish makes what a spec stands on: its new branch, or a commit of the user's files. It returns a note for the director,
// and undo, which is for a run that is not admitted after all.
func (c Checkout) Establish(ctx context.Context, spec run.MergeSpec) (note string, undo func(), _ error) {
	undo = func() {}
	if spec.Uncommitted() {
		_, leftOut, err := c.readFiles(ctx, spec.Onto)
		if len(leftOut) > 0 {
			note = "the worker won't see " + render.List(leftOut) + ", which may be secrets, dependencies or dumps; `git add` what it needs"
		}
		if hidden, _ := c.HiddenEdits(ctx); len(hidden) > 0 { // it is only for a note
			note = strings.TrimPrefix(note+"; the worker won't see your edits to "+render.List(hidden)+", which git is told to overlook", "; ")
		}
		return note, undo, err
	} else if spec.Start == "" {
		return "", undo, nil
	}
	ref := git.Heads + spec.Onto
	if err := c.MakeBranch(ctx, spec.Onto, spec.Start); err != nil {
		if made, _ := c.Resolve(ctx, ref); made != "" { // by another run
			return "", undo, nil
		}
		return "", undo, run.Errorf(run.InvalidRequest, "the branch %s could not be made (%v); fix that, or choose another name", spec.Onto, err)
	}
	at, err := c.Resolve(ctx, ref)
	if remote, ok := strings.CutPrefix(spec.Start, git.Remotes); ok {
		note = fmt.Sprintf("made the branch %s from %s", spec.Onto, remote)
	}
	return note, func() { _ = c.MoveRef(context.WithoutCancel(ctx), ref, at, "") }, err // one that stays does no harm
}
