package merge

import (
	"context"
	"errors"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/store"
)

// What the user has done with git to work that waits: taken it, or thrown it away.

// errDiscarded means that the branch must be opened again, and what was being done begun anew.
var errDiscarded = errors.New("the integration branch was deleted meanwhile; retry the run")

// countLanded is how many of the first merges the user's branch has had, even if it has since reverted them.
func (b *branch) countLanded(ctx context.Context) (int, error) {
	s, pair := b.stored, [2]string{b.head, b.stored.Tip()}
	if last, _ := b.searched.Load(s.ID); b.head == "" || !b.behind() || last == pair {
		return 0, nil
	}
	if s.Uncommitted() {
		applied, err := b.countApplied(ctx)
		if applied == 0 && err == nil {
			b.searched.Store(s.ID, pair)
		}
		return applied, err
	}
	if squashed, _, err := b.Contains(ctx, b.head, s.Base(), s.Tip()); err != nil || squashed {
		return len(s.Merges), err
	}
	for i, m := range slices.Backward(s.Merges) {
		landed, err := b.Reaches(ctx, b.head, m.Commit)
		if landed = landed || b.hasFinal(ctx, b.head, m); err == nil && !landed {
			landed, err = b.tookOnce(ctx, b.head, s.Base(), m)
		}
		if err != nil || landed {
			return i + 1, err
		}
	}
	b.searched.Store(s.ID, pair)
	return 0, nil
}

// tookOnce reports whether one of the user's commits up to head made the whole change from a commit to a merge,
// as a squash or a cherry-pick does. If head no longer has that, a ref keeps it.
func (b *branch) tookOnce(ctx context.Context, head, from string, m store.Merge) (bool, error) {
	if head == b.stored.Base() {
		return false, nil
	}
	changes, err := b.Changes(ctx, from, m.Commit)
	if err != nil || len(changes) == 0 {
		return false, err
	}
	commits, err := b.Touching(ctx, b.stored.Base(), head, git.Paths(changes))
	if err != nil {
		return false, err
	}
	for _, commit := range commits {
		if had, _, err := b.Contains(ctx, commit, from, m.Commit); err != nil {
			return false, err
		} else if !had {
			continue
		}
		has, _, err := b.Contains(ctx, head, from, m.Commit)
		if err == nil && !has {
			err = b.SetRef(ctx, KeptRef("unlanded", m.Name, m.Commit), m.Commit)
		}
		return true, err
	}
	return false, nil
}

// published tells a ref that the user has deleted from one that a crash kept from being written.
func (b *branch) published() bool { return len(b.stored.Merges) > 0 && b.stored.Merges[0].Published }

func (b *branch) markPublished(ctx context.Context) (err error) {
	merges := b.stored.Merges
	if len(merges) == 0 || merges[len(merges)-1].Published && !b.restored {
		return nil
	}
	creation, reflog := merges[0].OntoCreation, merges[0].OntoReflog
	if (!b.published() || b.restored) && b.head != "" {
		if creation, err = b.Creation(ctx, b.stored.Onto); err != nil {
			return err
		}
		if _, reflog, err = b.Abandoned(ctx, b.stored.Onto, b.head, ""); err != nil {
			return err
		}
	}
	for i := range merges {
		merges[i].Published, merges[i].OntoCreation, merges[i].OntoReflog = true, creation, reflog
	}
	return b.Store.SaveIntegration(b.stored)
}

// whyDiscarded says how the user has thrown the waiting work away, if they have. It stores nothing.
func (b *branch) whyDiscarded(ctx context.Context) (string, error) {
	s := b.stored
	if !b.published() {
		return "", nil
	}
	if at, err := b.Resolve(ctx, git.Heads+s.Branch); err != nil {
		return "", err
	} else if at == "" {
		return s.Branch + " was deleted", nil
	} else if b.head == "" {
		return "", nil
	} else if reset, err := b.isReset(ctx, at); err != nil {
		return "", err
	} else if reset {
		return s.Branch + " was reset to a commit without it", nil
	}
	creation, err := b.Creation(ctx, s.Onto)
	if err != nil || creation == "" || creation == s.Merges[0].OntoCreation {
		return "", err
	}
	// A named branch may never have had a commit of its own.
	if b.restored = s.Named() && b.head == s.Base(); b.restored {
		return "", nil
	}
	// A branch that was made again with commits which only it has was restored, not replaced.
	refs, err := b.RefsReaching(ctx, s.Base())
	refs = slices.DeleteFunc(refs, func(ref string) bool { return !strings.HasPrefix(ref, git.Heads) || !IsLasting(ref) })
	if b.restored = slices.Equal(refs, []string{git.Heads + s.Onto}); err != nil || b.restored {
		return "", err
	}
	return "it was for an earlier branch named " + s.Onto, nil
}

// isReset reports whether the user has moved the ref back into their own branch's history, as `git branch -f` does.
func (b *branch) isReset(ctx context.Context, at string) (bool, error) {
	s := b.stored
	if at == s.Tip() || at == s.PreviousTip || slices.ContainsFunc(s.Merges, func(m store.Merge) bool { return m.Commit == at }) {
		return false, nil
	}
	if theirs, err := b.Reaches(ctx, b.head, at); err != nil || !theirs {
		return false, err
	}
	has, _ := b.Reaches(ctx, at, s.Merges[0].Commit) // git may have pruned it
	return !has, nil
}

// checkNotDiscarded is for after a check, which gives the user time.
func (b *branch) checkNotDiscarded(ctx context.Context) error {
	why, err := b.whyDiscarded(ctx)
	if why != "" {
		return errDiscarded
	}
	return err
}

// discard drops the waiting work, but for what the user has merged first.
func (b *branch) discard(ctx context.Context, why string) error {
	merges, landed := slices.Clone(b.stored.Merges), 0
	// With no ref to reach them, git may have pruned the commits.
	exists, err := b.Resolve(ctx, b.stored.Tip()+"^{commit}")
	if err == nil && exists != "" {
		landed, err = b.countLanded(ctx)
	}
	for i := 0; i < len(merges) && err == nil; i++ {
		m := &merges[i]
		if i < landed {
			m.State = store.Landed
		} else if m.State, m.DroppedAs, m.Gone = store.Dropped, why, exists == ""; !m.Gone {
			err = b.SetRef(ctx, KeptRef("dropped", m.Name, m.Commit), m.Commit)
		}
	}
	if err != nil {
		return err
	}
	if err := b.save(merges); err != nil {
		return err
	}
	return b.publish(ctx)
}
