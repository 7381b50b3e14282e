package merge

import (
	"context"
	"slices"

	"troupe/internal/store"
)

// reword gives a worker's waiting commit the message of a follow-up that has changed no file. The same files need no check.
func (m Merger) reword(ctx context.Context, c Candidate) error {
	last, err := m.Store.LastMerge(c.Worker)
	if err != nil || c.Message == "" || last.State != store.Waiting || last.Message == c.Message {
		return err
	}
	return m.inTurn(ctx, c.Into, func(b *branch) (err error) {
		merges := slices.Clone(b.stored.Merges)
		at := slices.IndexFunc(merges, func(m store.Merge) bool { return m.Seq == last.Seq })
		if at < 0 {
			return nil
		}
		merges[at].Message = c.Message
		for i, tip := at, merges[at].Parent; i < len(merges); i++ {
			merges[i].Parent = tip
			if tip, err = b.Commit(ctx, merges[i].Commit+"^{tree}", merges[i].Message, tip); err != nil {
				return err
			}
			merges[i].Commit = tip
		}
		if err := b.save(merges); err != nil {
			return err
		}
		m.Report.Note("its waiting commit has the new message")
		return b.publish(context.WithoutCancel(ctx))
	})
}
