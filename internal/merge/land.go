package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"troupe/internal/api"
	"troupe/internal/git"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

var errMoved = errors.New("one of the two branches has moved")

// Land is the one thing that changes the user's checkout. It returns the line that says what it did.
// again is set after an interruption, when the first try may have got there.
func (m Merger) Land(ctx context.Context, l run.Landing, again bool) (result string, _ error) {
	m.Report.Activity(waitingInQueue)
	spec := run.MergeSpec{Integration: l.Integration}
	err := m.inTurn(ctx, spec, func(b *branch) (err error) {
		// The user may commit, or start to edit, while a check runs.
		for range 4 {
			if result, err = b.tryToLand(ctx, l, again); !errors.Is(err, errMoved) {
				return err
			}
			if b, err = m.open(ctx, spec); err != nil {
				return err
			}
		}
		return run.Errorf(run.LandRefused, "the branch moved during every check; land again when it is at rest")
	})
	return result, err
}

func (b *branch) tryToLand(ctx context.Context, l run.Landing, again bool) (string, error) {
	if s := b.stored; len(s.Merges) == 0 {
		landed, err := b.Store.LandedWith(s.ID, s.PreviousTip)
		if err != nil || len(landed) == 0 || !again {
			return api.NothingToLand, err // a drop may have emptied it
		}
		return landedLines(l, s.Onto, landed), nil
	}
	staged, err := b.checkCheckout(ctx, l)
	if err != nil {
		return "", err
	} else if !b.behind() {
		return b.land(ctx, l, staged)
	}
	clear(b.queue().stale) // a landing is worth another try
	stale, err := b.refresh(ctx)
	if stale != nil {
		return "", stale.Explain("%[2]s has moved, and with its new commits %[1]s. Nothing landed, and the work is kept on %[3]s; "+
			"drop the worker at fault and resume it to redo its part, or merge that branch yourself", b.stored.Onto, b.stored.Branch)
	}
	return "", cmp.Or(err, errMoved)
}

// checkCheckout refuses a checkout in which landing could cost the user anything. staged is set if a squash is already there.
func (b *branch) checkCheckout(ctx context.Context, l run.Landing) (staged bool, _ error) {
	repo, stored := b.Repo, b.stored
	refuse := func(format string, args ...any) (bool, error) {
		return false, run.Errorf(run.LandRefused, "%s, and land again; nothing was changed, and the work is kept on %s",
			fmt.Sprintf(format, args...), stored.Branch)
	}
	branch, err := repo.Branch(ctx)
	switch {
	case err != nil:
		return false, err
	case repo.Busy() != "":
		return refuse("the checkout is in the middle of a %s; finish or abort it", repo.Busy())
	case b.head == "":
		return refuse("the work started from the branch %s, which is gone; restore it with its commits", stored.Onto)
	case branch != stored.Onto:
		return refuse("the work started from %s, and %s is checked out; switch back", stored.Onto, cmp.Or(branch, "no branch"))
	}
	if l.Squash {
		if staged, err := repo.IndexIs(ctx, stored.Tip()); err != nil || staged && !b.behind() {
			return staged, err
		}
		if clean, err := repo.IndexIs(ctx, b.head); err != nil {
			return false, err
		} else if !clean {
			return refuse("a squash would mix with what you have staged; commit or unstage that")
		}
	}
	changes, err := repo.Changes(ctx, stored.Base(), stored.Tip())
	if err != nil {
		return false, err
	}
	if b.behind() { // what the user has since committed may be the same as what the work adds
		committed, err := repo.Changes(ctx, stored.Base(), b.head)
		if err != nil {
			return false, err
		}
		changes = git.Without(changes, committed)
	}
	blocked, err := repo.InTheWay(ctx, changes)
	if err != nil || len(blocked) == 0 {
		return false, err
	}
	return refuse("landing would overwrite your uncommitted %s; commit, stash or move that", render.List(blocked))
}

func (b *branch) land(ctx context.Context, l run.Landing, staged bool) (string, error) {
	repo, stored, tip := b.Repo, b.stored, b.stored.Tip()
	if l.Squash {
		if err := repo.SetRef(ctx, KeptRef("squashed", stored.Onto, tip), tip); err != nil {
			return "", err
		}
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if !staged {
		if err := repo.Land(stored.Onto, tip, l.Squash); err != nil {
			remedy := "fix that"
			changes, _ := repo.Changes(ctx, stored.Base(), tip)
			if written, _ := repo.InTheWay(ctx, changes); len(written) > 0 { // nothing was in the way before
				remedy += fmt.Sprintf(", restore or remove what git had already written (%s),", render.List(written))
			} else if head, _ := repo.Resolve(ctx, git.Heads+stored.Onto); head != b.head {
				return "", errMoved
			}
			return "", run.Errorf(run.LandRefused, "%v; %s and land again, as the work is kept on %s", err, remedy, stored.Branch)
		}
	}
	if has, err := b.hasArrived(context.WithoutCancel(ctx), l); err != nil {
		return "", err
	} else if !has {
		return "", run.Errorf(run.LandRefused, "git reported success, but %s does not have the work; see `git status` and `git reflog` "+
			"for what happened, as the work is kept on %s", stored.Onto, stored.Branch)
	}
	result := landedLines(l, stored.Onto, stored.Merges)
	if err := b.markLanded(context.WithoutCancel(ctx), len(stored.Merges)); err != nil {
		result += fmt.Sprintf("\nnote: troupe could not tidy up afterwards: %v", err)
	}
	return result, nil
}

// hasArrived proves a landing by content. The user may already have committed on top of it.
func (b *branch) hasArrived(ctx context.Context, l run.Landing) (bool, error) {
	s := b.stored
	if l.Squash {
		if staged, err := b.IndexIs(ctx, s.Tip()); err != nil || staged {
			return staged, err
		}
	}
	head, err := b.Resolve(ctx, git.Heads+s.Onto)
	if err != nil || head == "" || head == s.Tip() {
		return head != "", err
	}
	has, sure, err := b.Contains(ctx, head, s.Base(), s.Tip())
	if err != nil || sure {
		return has, err
	}
	return b.Reaches(ctx, head, s.Tip())
}

func landedLines(l run.Landing, onto string, merges []store.Merge) string {
	tip := merges[len(merges)-1].Commit
	lines := []string{fmt.Sprintf("landed %s on %s", tip, onto)}
	if l.Squash {
		lines[0] = fmt.Sprintf("staged %s on %s, for you to commit; its commits are kept as %s", tip, onto, KeptRef("squashed", onto, tip))
	}
	var notes []string
	listed := map[string]bool{}
	for _, m := range merges {
		if !listed[m.Worker] {
			listed[m.Worker], lines = true, append(lines, fmt.Sprintf("worker: %s (%s)", render.List([]string{m.Name}), run.ShortID(m.Run)))
		}
		for _, note := range m.Notes {
			notes = append(notes, "note: "+note)
		}
	}
	return strings.Join(append(lines, notes...), "\n")
}
