package merge

import (
	"context"
	"errors"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Drop takes a worker's unlanded work away, merged or not, and returns the refs that keep it. The caller must hold its files.
func (m Merger) Drop(ctx context.Context, by run.Attempt, r run.Run) (refs []string, _ error) {
	m.Report.Activity(waitingInQueue)
	err := m.inTurn(ctx, *r.Merge, func(b *branch) error {
		if b.has(r.Worker) {
			if fault, err := b.rebuild(ctx, b.stored.Base(), r.Worker); err != nil {
				return err
			} else if fault != nil {
				return fault.Explain("without this work %s, so nothing was dropped; drop first the work that builds on it")
			}
		}
		return b.dropUnmerged(context.WithoutCancel(ctx), by, r)
	})
	if err != nil {
		return nil, err
	}
	merges, err := m.Store.MergesOf(r.Worker)
	for _, merged := range merges {
		if merged.State == store.Dropped {
			refs = append(refs, KeptRef("dropped", merged.Name, merged.Commit))
		} else {
			refs = nil // only the newest drops count
		}
	}
	return refs, err
}

func (b *branch) dropUnmerged(ctx context.Context, by run.Attempt, r run.Run) error {
	record, err := b.Store.Worktree(r.Worker)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	head, changes, err := Unmerged(ctx, b.Repo, record)
	if err != nil || len(changes) == 0 {
		return err
	}
	m := store.Merge{Run: r.ID, Worker: r.Worker, State: store.Dropped, Name: r.Name(), Parent: record.Base, Commit: head}
	if err := b.SetRef(ctx, KeptRef("dropped", m.Name, head), head); err != nil {
		return err
	}
	return b.save(append(b.stored.Merges, m), store.Taken{By: by, Worker: r.Worker, Head: head})
}

// Unmerged is a worker's branch, if it still has one, and the work there that is not merged.
func Unmerged(ctx context.Context, repo Repo, record store.Worktree) (head string, _ []git.Change, err error) {
	if head = record.Loading; head == "" {
		head, err = repo.Resolve(ctx, git.Heads+record.Branch)
	}
	if err != nil || head == "" {
		return "", nil, err
	}
	changes, err := repo.Changes(ctx, record.Base, head)
	return head, changes, err
}
