package merge

import (
	"cmp"
	"context"
	"fmt"

	"troupe/internal/git"
	"troupe/internal/render"
	"troupe/internal/run"
)

// way is how a landing brings the work to the user.
type way int

const (
	fastForward way = iota // the branch that is checked out, and its files
	moveBranch             // a branch that is not checked out
	stage                  // the index and the files, for a squash
	staged                 // a squash that is already there
	apply                  // the files alone
)

// commits reports whether the user's branch gets commits that way.
func (w way) commits() bool { return w == fastForward || w == moveBranch }

func (b *branch) refuse(format string, args ...any) error {
	return run.Errorf(run.LandRefused, "%s, and land again; nothing was changed, and the work is kept on %s", fmt.Sprintf(format, args...), b.stored.Branch)
}

// checkCheckout chooses the way to land, and refuses if that could cost the user anything.
func (b *branch) checkCheckout(ctx context.Context, l run.Landing) (way, error) {
	stored := b.stored
	current, err := b.Branch(ctx)
	switch {
	case err != nil:
		return 0, err
	case stored.Named() && b.head == "":
		return 0, b.refuse("the branch %s is gone; restore it with `git branch %s %.12s`", stored.Onto, render.ShellWord(stored.Onto), stored.Base())
	case stored.Named() && current != stored.Onto:
		return moveBranch, b.checkNotInUse(ctx, l)
	case b.Busy() != "":
		return 0, b.refuse("the checkout is in the middle of a %s; finish or abort it", b.Busy())
	case b.head == "":
		return 0, b.refuse("the work started from the branch %s, which is gone; restore it with its commits", stored.Onto)
	case current != stored.Onto:
		return 0, b.refuse("the work started from %s, and %s is checked out; switch back", stored.Onto, cmp.Or(current, "no branch"))
	case stored.Uncommitted():
		return apply, b.checkNotInTheWay(ctx, b.Obstructing)
	case !l.Squash:
		return fastForward, b.checkNotInTheWay(ctx, b.InTheWay)
	}
	if there, err := b.IndexIs(ctx, stored.Tip()); err != nil || there && !b.behind() {
		return staged, err
	}
	if clean, err := b.IndexIs(ctx, b.head); err != nil {
		return 0, err
	} else if !clean {
		return 0, b.refuse("a squash would mix with what you have staged; commit or unstage that")
	}
	return stage, b.checkNotInTheWay(ctx, b.InTheWay)
}

// checkNotInUse keeps a branch from moving under a worktree, whose files would then seem to undo the work.
func (b *branch) checkNotInUse(ctx context.Context, l run.Landing) error {
	onto := b.stored.Onto
	if l.Squash {
		return b.refuse("a squash is staged in the checkout, which does not have %s; switch to that, or leave out --squash", onto)
	}
	dir, err := b.InUse(ctx, onto)
	if err != nil || dir == "" {
		return err
	}
	return b.refuse("%s is in use in the worktree %s; finish there and switch to another branch, or run `git merge %s` there", onto, dir, b.stored.Branch)
}

func (b *branch) checkNotInTheWay(ctx context.Context, inTheWay func(context.Context, []git.Change) ([]string, error)) error {
	changes, err := b.Changes(ctx, b.stored.Base(), b.stored.Tip())
	if err != nil {
		return err
	}
	if b.behind() { // what the user has since committed may be the same as what the work adds
		committed, err := b.Changes(ctx, b.stored.Base(), b.head)
		if err != nil {
			return err
		}
		changes = git.Without(changes, committed)
	}
	blocked, err := inTheWay(ctx, changes)
	if err != nil || len(blocked) == 0 {
		return err
	} else if b.stored.Uncommitted() {
		return b.refuse("landing would overwrite your %s, which the worker did not see; move that", render.List(blocked))
	}
	return b.refuse("landing would overwrite your uncommitted %s; commit, stash or move that", render.List(blocked))
}

// deliver is the one place where the user's branch or files change. tip has the tree of the branch's own.
func (b *branch) deliver(ctx context.Context, way way, tip string) (err error) {
	stored := b.stored
	switch way {
	case staged:
	case moveBranch:
		err = b.MoveRef(context.WithoutCancel(ctx), git.Heads+stored.Onto, b.head, tip)
	case apply:
		err = b.Apply(b.head, tip)
	default:
		err = b.Repo.Land(stored.Onto, tip, way == stage)
	}
	if err == nil {
		return nil
	}
	remedy := "fix that"
	if written := b.written(ctx, way); len(written) > 0 {
		remedy += fmt.Sprintf(", restore or remove what git had already written (%s),", render.List(written))
	} else if head, _ := b.readHead(ctx); head != b.head {
		return errMoved
	}
	return run.Errorf(run.LandRefused, "%v; %s and land again, as the work is kept on %s", err, remedy, stored.Branch)
}

// written are the files that a failed landing has left changed. It is only for a message.
func (b *branch) written(ctx context.Context, way way) (paths []string) {
	changes, _ := b.Changes(ctx, b.stored.Base(), b.stored.Tip())
	switch way {
	case moveBranch:
	case apply: // they differ from what they were, and not from what they should become
		now, _ := b.readHead(ctx)
		lacking, _ := b.Changes(ctx, now, b.stored.Tip())
		paths = git.Paths(git.Without(changes, lacking))
	default:
		paths, _ = b.InTheWay(ctx, changes) // nothing was in the way before
	}
	return paths
}

// hasArrived proves a landing by content. The user may already have committed on top of it.
func (b *branch) hasArrived(ctx context.Context, way way, tip string) (bool, error) {
	if way == apply { // no setting changes what git does there
		return true, nil
	} else if !way.commits() {
		if there, err := b.IndexIs(ctx, tip); err != nil || there {
			return there, err
		}
	}
	head, err := b.readHead(ctx)
	if err != nil || head == "" || head == tip {
		return head != "", err
	}
	has, sure, err := b.Contains(ctx, head, b.stored.Base(), tip)
	if err != nil || sure {
		return has, err
	}
	return b.Reaches(ctx, head, tip)
}
