package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

var errMoved = errors.New("one of the two branches has moved")

// Landed is what a landing did.
type Landed struct {
	// Onto is the user's branch, and Tip the last commit that landed.
	Onto, Tip string
	// Merges are empty if there was nothing to land. Those that were folded share a commit.
	Merges []store.Merge
	// Text says so to the director.
	Text string
}

// Land is the one thing that changes the user's branch or checkout.
// again is set after an interruption, when the first try may have got there.
func (m Merger) Land(ctx context.Context, l run.Landing, again bool) (landed Landed, _ error) {
	m.Report.Activity(waitingInQueue)
	spec := run.MergeSpec{Integration: l.Integration}
	err := m.inTurn(ctx, spec, func(b *branch) (err error) {
		b.queue().stale.Clear() // a landing is worth another try
		if b.has(l.Retire) {
			if err := b.retire(l.Retire); err != nil {
				return err
			}
		}
		// The user may commit, or start to edit, while a check runs.
		for range 5 {
			if landed, err = b.tryToLand(ctx, l, again); !errors.Is(err, errMoved) {
				return err
			}
			if b, err = m.open(ctx, spec); err != nil {
				return err
			}
		}
		if b.stored.Uncommitted() {
			return run.Errorf(run.LandRefused, "your files changed during every check; land again when they are at rest")
		}
		return run.Errorf(run.LandRefused, "the branch moved during every check; land again when it is at rest")
	})
	return landed, err
}

func (b *branch) tryToLand(ctx context.Context, l run.Landing, again bool) (none Landed, _ error) {
	chosen, left, err := b.split(l)
	switch {
	case err != nil:
		return none, err
	case len(chosen) == 0 && again:
		return b.landedBefore(l)
	case len(chosen) == 0: // a drop may have emptied it
		return Landed{Text: api.NothingToLand}, nil
	case len(left) > 0:
		return b.landPart(ctx, l, chosen, left)
	}
	way, err := b.checkCheckout(ctx, l)
	if err != nil {
		return none, err
	} else if !b.behind() {
		if ran, err := b.checkToLand(ctx); ran || err != nil {
			return none, cmp.Or(err, errMoved)
		}
		return b.land(ctx, l, b.with(chosen), way)
	}
	stale, err := b.refresh(ctx)
	if stale != nil {
		return none, b.explainStale(stale)
	}
	return none, cmp.Or(err, errMoved)
}

func (b *branch) explainStale(stale *run.Fault) error {
	if b.stored.Uncommitted() {
		return stale.Explain("your files have changed, and with them %s. Nothing landed, and the work is kept on %s; "+
			"take back your change, or drop the worker at fault and resume it to redo its part", b.stored.Branch)
	}
	return stale.Explain("%[2]s has moved, and with its new commits %[1]s. Nothing landed, and the work is kept on %[3]s; "+
		"drop the worker at fault and resume it to redo its part, or merge that branch yourself", b.stored.Onto, b.stored.Branch)
}

// landedBefore is what an interrupted landing did, if it got there.
func (b *branch) landedBefore(l run.Landing) (Landed, error) {
	tip := b.stored.PreviousTip
	if l.Only != "" {
		last, err := b.Store.LastMerge(l.Only)
		if tip = last.LandedWith; err != nil {
			return Landed{}, err
		}
	}
	merges, err := b.Store.LandedWith(b.stored.ID, tip)
	if err != nil || len(merges) == 0 {
		return Landed{Text: api.NothingToLand}, err
	}
	way := fastForward
	if b.stored.Uncommitted() {
		way = apply
	} else if l.Squash {
		way = stage
	}
	if final := merges[0].LandsAs; final != nil && way.commits() {
		tip = final.Tip
	}
	return b.describe(way, tip, merges), nil
}

// land lands part, which has the first merges of the branch as they are checked on the user's.
func (b *branch) land(ctx context.Context, l run.Landing, part *branch, way way) (none Landed, err error) {
	merges, tip := part.stored.Merges, part.stored.Tip()
	switch {
	case way.commits():
		if merges, err = part.finalCommits(ctx); err == nil {
			tip, err = merges[0].LandsAs.Tip, part.checkUnmoved(ctx, l, way)
		}
	case way == apply:
		err = b.keepApplied(ctx, merges)
	default:
		err = b.SetRef(ctx, KeptRef("squashed", b.stored.Onto, tip), tip)
	}
	if err == nil {
		err = b.saveFinals(merges, way)
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return none, err
	}
	if err := part.deliver(ctx, way, tip); err != nil {
		return none, err
	}
	ctx = context.WithoutCancel(ctx)
	if has, err := part.hasArrived(ctx, way, tip); err != nil {
		return none, err
	} else if !has {
		return none, run.Errorf(run.LandRefused, "git reported success, but %s does not have the work; see `git status` and `git reflog` "+
			"for what happened, as the work is kept on %s", b.stored.Onto, b.stored.Branch)
	}
	if way.commits() {
		b.head = tip
	}
	for i := range merges {
		merges[i] = merges[i].AsLanded()
	}
	tidyErr := b.markLanded(ctx, len(merges))
	landed := b.describe(way, tip, merges)
	if tidyErr != nil {
		landed.Text += fmt.Sprintf("\nnote: troupe could not tidy up afterwards: %v", tidyErr)
	}
	return landed, nil
}

// checkUnmoved looks at the user's branch and checkout again, since signing may have waited for the user.
func (b *branch) checkUnmoved(ctx context.Context, l run.Landing, way way) error {
	if head, err := b.readHead(ctx); err != nil || head != b.head {
		return cmp.Or(err, errMoved)
	}
	if now, err := b.checkCheckout(ctx, l); err != nil || now != way {
		return cmp.Or(err, errMoved)
	}
	return nil
}

// saveFinals stores what the first merges are about to land as, by which they are known after a crash.
// A landing that changes nothing would seem to have happened already.
func (b *branch) saveFinals(merges []store.Merge, way way) error {
	for i := range merges {
		if !way.commits() || merges[i].LandsAs.Tip == b.head {
			merges[i].LandsAs = nil
		}
		b.stored.Merges[i].LandsAs = merges[i].LandsAs
	}
	return b.Store.SaveIntegration(b.stored)
}

func (b *branch) describe(way way, tip string, merges []store.Merge) Landed {
	onto := b.stored.Onto
	lines := []string{fmt.Sprintf("landed %s on %s", tip, onto)}
	if way == apply {
		lines[0] = fmt.Sprintf("applied %s to your files on %s, uncommitted; it is kept as %s", tip, onto, KeptRef("applied", onto, tip))
	} else if !way.commits() {
		lines[0] = fmt.Sprintf("staged %s on %s, for you to commit; its commits are kept as %s", tip, onto, KeptRef("squashed", onto, tip))
	}
	var notes []string
	listed, checkedOn := map[string]bool{}, ""
	for _, m := range merges {
		if m.Checked {
			checkedOn = m.CheckedOn
		}
		if !listed[m.Worker] {
			listed[m.Worker], lines = true, append(lines, fmt.Sprintf("worker: %s (%s)", render.List([]string{m.Name}), run.ShortID(m.Run)))
		}
		if m.LandsAs != nil && m.LandsAs.Unsigned != "" {
			notes = append(notes, "note: "+m.LandsAs.Unsigned)
		}
		for _, note := range m.Notes {
			notes = append(notes, "note: "+note)
		}
	}
	if checkedOn != "" {
		lines = append(lines, "check passed on "+checkedOn)
	}
	if way == moveBranch {
		notes = append(notes, fmt.Sprintf("note: %s is not checked out, so your files are as they were", onto))
	}
	if left := slices.DeleteFunc(slices.Clone(b.stored.Merges), func(m store.Merge) bool { return listed[m.Worker] }); len(left) > 0 {
		lines = append(lines, fmt.Sprintf("waiting: %s on %s, for %s; `troupe land %s` lands it", namesOf(left), b.stored.Branch, b.stored.Target(), run.ShortID(left[0].Run)))
	}
	return Landed{Onto: onto, Tip: tip, Merges: merges, Text: strings.Join(append(lines, notes...), "\n")}
}
