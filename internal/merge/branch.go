package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"troupe/internal/git"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// branch is an integration branch. Only whoever has the queue's turn may change it.
type branch struct {
	Merger
	stored store.Integration
	// head is the commit of the user's branch or of their uncommitted files, and empty if the branch has been deleted.
	head string
	// restored is set if the user has deleted that branch, and made it again with its commits.
	restored bool

	// These are set on a copy, for some runs of the checks. prefer picks their machine, afresh has them run though they have passed,
	// and steers tells the failures from ahead that will do in their stead.
	prefer func(machine string) bool
	afresh bool
	steers func(*run.Fault) bool
	// only is set for the guard, to the one machine whose runs count.
	only *string
}

// load reads a spec's integration branch, which is stored only once it has had a merge.
func (m Merger) load(ctx context.Context, spec run.MergeSpec) (_ *branch, err error) {
	b := &branch{Merger: m}
	if b.stored, err = m.Store.Integration(spec.Integration); errors.Is(err, store.ErrNotFound) {
		name := spec.Prefix + Slug(spec.Onto) + "-"
		if spec.Uncommitted() {
			name += "uncommitted-"
		}
		name += spec.Integration[:suffix]
		b.stored = store.Integration{ID: spec.Integration, Project: m.Project, Onto: spec.Onto, Branch: name}
	} else if err != nil {
		return nil, err
	}
	b.head, err = b.readHead(ctx)
	return b, err
}

func (b *branch) readHead(ctx context.Context) (string, error) {
	if !b.stored.Uncommitted() {
		return b.Resolve(ctx, git.Heads+b.stored.Onto)
	}
	head, _, err := b.readFiles(ctx, b.stored.Onto)
	return head, err
}

// open first repairs what a crash or the user has done: the ref follows the store, what the user's branch
// has had counts as landed, and what they have thrown away is dropped.
func (m Merger) open(ctx context.Context, spec run.MergeSpec) (*branch, error) {
	b, err := m.load(ctx, spec)
	if err != nil {
		return nil, err
	}
	if b.tip() == "" {
		return nil, run.Errorf(run.SetupFailed, "the branch %s, which the work started from, is gone; restore it", b.stored.Onto)
	}
	why, err := b.whyDiscarded(ctx)
	if err != nil {
		return nil, err
	} else if why != "" {
		return b, b.discard(ctx, why)
	}
	if err := b.publish(ctx); err != nil {
		return nil, err
	}
	landed, err := b.countLanded(ctx)
	if err == nil && landed > 0 {
		err = b.markLanded(ctx, landed)
	}
	if err != nil {
		return b, err
	}
	return b, b.noticeUndone(ctx)
}

// NoticeLanded catches up with a user who has merged or deleted an integration branch. It never waits for a check.
func (m Merger) NoticeLanded(ctx context.Context, unlanded []store.Integration) (noticed bool) {
	q := m.queue()
	if !q.tryTake() {
		return false
	}
	defer q.release()
	for _, before := range unlanded {
		b, err := m.open(ctx, run.MergeSpec{Integration: before.ID}) // a landing reports what is wrong
		noticed = noticed || err == nil && len(b.stored.Merges) < len(before.Merges)
	}
	return noticed
}

// Tip is where work should start: the integration branch, brought up to date with the user's.
func (m Merger) Tip(ctx context.Context, spec run.MergeSpec) (tip string, _ error) {
	b, err := m.load(ctx, spec)
	if err != nil {
		return "", err
	}
	if why, err := b.whyDiscarded(ctx); err != nil {
		return "", err
	} else if why == "" && b.head != "" && !b.behind() {
		if undone, _, err := b.abandoned(ctx); err != nil || len(undone) == 0 {
			return b.tip(), err // with nothing to replay, there is no need to wait for a check
		}
	}
	m.Report.Activity("waiting for the integration branch to catch up with " + b.stored.Onto)
	err = m.inTurn(ctx, spec, func(b *branch) error {
		stale, err := b.refresh(ctx)
		b.noteStale(m.Report, stale)
		tip = b.tip()
		return err
	})
	return tip, err
}

func (b *branch) noteStale(to node.Reporter, stale *run.Fault) {
	if stale != nil && b.stored.Uncommitted() {
		to.Note(fmt.Sprintf("%s lacks your newest changes, and cannot land yet: with them %s", b.stored.Branch, stale.Cause()))
	} else if stale != nil {
		to.Note(fmt.Sprintf("%s lacks the newest commits of %s, and cannot land yet: with them %s", b.stored.Branch, b.stored.Onto, stale.Cause()))
	}
}

func (b *branch) tip() string { return cmp.Or(b.stored.Tip(), b.head) }

// behind reports whether the user's branch is no longer where this one stands on it, or has had and lost part of this one.
func (b *branch) behind() bool {
	return len(b.stored.Merges) > 0 && b.stored.Base() != b.head || slices.ContainsFunc(b.stored.Merges, isUndone)
}

func (b *branch) has(worker string) bool {
	return slices.ContainsFunc(b.stored.Merges, func(m store.Merge) bool { return m.Worker == worker })
}

func (b *branch) markLanded(ctx context.Context, count int) error {
	merges := slices.Clone(b.stored.Merges)
	if b.stored.Uncommitted() {
		if err := b.keepApplied(ctx, merges[:count]); err != nil {
			return err
		}
	}
	with, final := merges[count-1].Commit, merges[count-1].LandsAs
	if !b.hasFinal(ctx, b.head, merges[count-1]) {
		final = nil
	}
	for i, m := range merges[:count] {
		if final == nil || m.LandsAs == nil || m.LandsAs.Tip != final.Tip {
			m.LandsAs = nil // the user took it some other way
		}
		m.State, m.LandedWith = store.Landed, with
		merges[i] = m.AsLanded()
	}
	if err := b.save(merges); err != nil {
		return err
	}
	return b.publish(ctx)
}

// save is the moment at which a change to the branch has happened. publish must follow.
func (b *branch) save(merges []store.Merge, taken ...store.Taken) error {
	changed := b.stored
	changed.PreviousTip, changed.Merges = b.stored.Tip(), merges
	err := b.Store.SaveIntegration(changed, taken...)
	if err == nil {
		b.stored, err = b.Store.Integration(changed.ID)
	}
	return err
}

// publish makes the ref follow the store. A branch that the user has checked out or moved is theirs from
// then on, and this one goes on under another name.
func (b *branch) publish(ctx context.Context) error {
	for s, tip := &b.stored, b.stored.Tip(); ; {
		at, checkedOut, err := b.Inspect(ctx, s.Branch)
		switch {
		case err != nil || at == "" && b.published(): // the user has just deleted it, which the next to open it finds
			return err
		case at == tip:
			return b.markPublished(ctx)
		case checkedOut == "" && (at == "" || at == s.PreviousTip):
			if err := b.MoveRef(ctx, git.Heads+s.Branch, at, tip); err != nil {
				return err
			}
			return b.markPublished(ctx)
		}
		for i := range s.Merges {
			s.Merges[i].Published = false
		}
		s.Branch = s.Branch[:len(s.Branch)-suffix] + run.Digest(s.Branch)[:suffix]
		if err := b.Store.SaveIntegration(*s); err != nil {
			return err
		}
	}
}
