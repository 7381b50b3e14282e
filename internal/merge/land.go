package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"troupe/internal/git"
	"troupe/internal/run"
)

// NothingToLand is the result of a landing that finds no merged work.
const NothingToLand = "nothing to land"

var errOvertaken = errors.New("the user committed just before the fast-forward")

// Landing asks for an integration branch to be brought onto the user's.
type Landing struct {
	Line   string `json:"line"`
	Squash bool   `json:"squash,omitempty"`
	// Again is set after an interruption, when the first try may have got there.
	Again bool `json:"-"`
}

// Land is the one thing that changes the user's checkout. It returns the line that says what it did.
func (y *Yard) Land(ctx context.Context, site Site, l Landing) (string, error) {
	q := y.queue(site.Repo)
	site.Tell("waiting in the merge queue")
	if err := q.take(ctx); err != nil {
		return "", err
	}
	defer q.release()
	// The user may commit, or start to edit, while a check runs.
	for range 4 {
		w, err := y.workOn(ctx, site, Plan{Line: l.Line})
		switch {
		case err != nil:
			return "", err
		case len(w.line.Merges) == 0 && l.Again:
			if landed, err := y.store.HasLanded(l.Line, w.line.Was); err != nil || !landed {
				return NothingToLand, err // a drop may have emptied the line
			}
			return l.result(w.line.Onto, w.line.Was), nil
		case len(w.line.Merges) == 0:
			return NothingToLand, nil
		}
		staged, err := w.checkRoom(ctx, l)
		if err != nil {
			return "", err
		}
		if !w.behind() {
			if result, err := w.land(ctx, l, staged); !errors.Is(err, errOvertaken) {
				return result, err
			}
			continue
		}
		clear(q.stale) // a landing is worth another try
		if stale, err := w.refresh(ctx); err != nil {
			return "", err
		} else if stale != nil {
			return "", stale.Explain("%[2]s has moved, and with its new commits %[1]s. Nothing landed, and the work is kept on %[3]s; "+
				"drop the worker at fault and resume it to redo its part, or merge that branch yourself", w.line.Onto, w.line.Branch)
		}
	}
	return "", run.Errorf(run.LandRefused, "the branch moved during every check; land again when it is at rest")
}

// checkRoom refuses a checkout in which landing could cost the user anything. staged is set if a squash is already there.
func (w *lineWork) checkRoom(ctx context.Context, l Landing) (staged bool, _ error) {
	repo, line := w.site.Repo, w.line
	refuse := func(format string, args ...any) (bool, error) {
		return false, run.Errorf(run.LandRefused, "%s, and land again; nothing was changed, and the work is kept on %s",
			fmt.Sprintf(format, args...), line.Branch)
	}
	branch, err := repo.Branch(ctx)
	switch {
	case err != nil:
		return false, err
	case repo.Busy() != "":
		return refuse("the checkout is in the middle of a %s; finish or abort it", repo.Busy())
	case w.head == "":
		return refuse("the work started from the branch %s, which is gone; make it again", line.Onto)
	case branch != line.Onto:
		return refuse("the work started from %s, and %s is checked out; switch back", line.Onto, cmp.Or(branch, "no branch"))
	}
	if l.Squash {
		if staged, err := repo.IndexIs(ctx, line.Tip()); err != nil || staged && !w.behind() {
			return staged, err
		}
		if clean, err := repo.IndexIs(ctx, w.head); err != nil {
			return false, err
		} else if !clean {
			return refuse("a squash would mix with what you have staged; commit or unstage that")
		}
	}
	changes, err := repo.Changes(ctx, line.Base(), line.Tip())
	if err != nil {
		return false, err
	}
	if w.behind() { // what the user has since committed may be the same as what the work adds
		committed, err := repo.Changes(ctx, line.Base(), w.head)
		if err != nil {
			return false, err
		}
		changes = git.Without(changes, committed)
	}
	blocked, err := repo.InTheWay(ctx, changes)
	if err != nil || len(blocked) == 0 {
		return false, err
	}
	return refuse("landing would overwrite your uncommitted %s; commit, stash or move that", run.List(blocked))
}

func (w *lineWork) land(ctx context.Context, l Landing, staged bool) (string, error) {
	repo, line, tip := w.site.Repo, w.line, w.line.Tip()
	if l.Squash {
		if err := repo.SetRef(ctx, keptRef("squashed", line.Onto, tip), tip); err != nil {
			return "", err
		}
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if !staged {
		if err := repo.Land(line.Onto, tip, l.Squash); err != nil {
			remedy := "mend that"
			changes, _ := repo.Changes(ctx, line.Base(), tip)
			if written, _ := repo.InTheWay(ctx, changes); len(written) > 0 { // nothing was in the way before
				remedy += fmt.Sprintf(", restore or remove what git had already written (%s),", run.List(written))
			} else if head, _ := repo.Resolve(ctx, git.Heads+line.Onto); head != w.head {
				return "", errOvertaken
			}
			return "", run.Errorf(run.LandRefused, "%v; %s and land again, as the work is kept on %s", err, remedy, line.Branch)
		}
	}
	result := l.result(line.Onto, tip)
	if err := w.markLanded(context.WithoutCancel(ctx), len(line.Merges)); err != nil {
		result += fmt.Sprintf("\nnote: troupe could not tidy up afterwards: %v", err)
	}
	return result, nil
}

func (l Landing) result(onto, tip string) string {
	if l.Squash {
		return fmt.Sprintf("staged %s on %s, for you to commit; its commits are kept as %s", tip, onto, keptRef("squashed", onto, tip))
	}
	return fmt.Sprintf("landed %s on %s", tip, onto)
}
