package merge

import (
	"cmp"
	"context"
	"slices"

	"troupe/internal/git"
	"troupe/internal/store"
)

// Work that the user has merged by hand and then reset away leaves no trace but in their branch's reflog.

// abandoned are the commits that the user's branch has had and lost since troupe last looked.
func (b *branch) abandoned(ctx context.Context) (commits []string, now string, _ error) {
	if b.head == "" || !b.published() {
		return nil, "", nil
	}
	return b.Abandoned(ctx, b.stored.Onto, b.head, b.stored.Merges[0].OntoReflog)
}

// noticeUndone counts as landed the first merges that such a commit had. It marks any later one, which only a rebuild can take out.
func (b *branch) noticeUndone(ctx context.Context) error {
	commits, now, err := b.abandoned(ctx)
	if err != nil || now == "" || now == b.stored.Merges[0].OntoReflog {
		return err
	}
	merges := b.stored.Merges
	for _, commit := range commits {
		if err := b.markTakenBy(ctx, commit); err != nil {
			return err
		}
	}
	landed := 0
	for i, m := range merges {
		if merges[i].OntoReflog = now; !m.Undone {
			continue
		}
		if err := b.SetRef(ctx, KeptRef("unlanded", m.Name, m.Commit), m.Commit); err != nil {
			return err
		}
		if landed == i {
			landed++
		}
	}
	if landed > 0 {
		return b.markLanded(ctx, landed)
	}
	return b.Store.SaveIntegration(b.stored)
}

// markTakenBy sets Undone on the merges whose work a commit has.
func (b *branch) markTakenBy(ctx context.Context, commit string) error {
	s := b.stored
	if near, err := b.mayHaveWork(ctx, commit); err != nil || !near {
		return err
	}
	withEarlier := false
	for i, m := range slices.Backward(s.Merges) {
		var alone bool
		var err error
		if !withEarlier {
			withEarlier, err = b.Reaches(ctx, commit, m.Commit)
		}
		if err == nil && !withEarlier {
			withEarlier, _, err = b.Contains(ctx, commit, s.Base(), m.Commit)
		}
		if err == nil && !withEarlier && i > 0 {
			alone, _, err = b.Contains(ctx, commit, m.Parent, m.Commit)
		}
		if err != nil {
			return err
		}
		s.Merges[i].Undone = m.Undone || withEarlier || alone
	}
	return nil
}

// mayHaveWork is false of a commit that touches none of the work's files, and of one from another line of history,
// which would seem to have deleted a file that it never had.
func (b *branch) mayHaveWork(ctx context.Context, commit string) (bool, error) {
	s := b.stored
	onBase, baseErr := b.Reaches(ctx, commit, s.Base())
	onHead, headErr := b.Reaches(ctx, commit, b.head)
	theirs, theirsErr := b.Changes(ctx, b.head, commit)
	work, err := b.Changes(ctx, s.Base(), s.Tip())
	paths := git.Paths(work)
	overlaps := slices.ContainsFunc(theirs, func(c git.Change) bool { return slices.Contains(paths, c.Path) })
	return (onBase || onHead) && overlaps, cmp.Or(baseErr, headErr, theirsErr, err)
}

func isUndone(m store.Merge) bool { return m.Undone }
