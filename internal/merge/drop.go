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
		if merged.State == store.Dropped && !merged.Gone {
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

// CheckDependencies fails if work that a run started from has been dropped since. head is the run's own commit.
func (m Merger) CheckDependencies(ctx context.Context, id, head string) error {
	after, err := m.waitedFor(id)
	if err != nil {
		return err
	}
	for _, id := range after {
		dependency, err := m.Store.Run(id)
		if err != nil {
			return err
		}
		merges, err := m.Store.MergesOf(dependency.Worker)
		if err != nil {
			return err
		}
		for i, merged := range merges {
			if merged.State != store.Dropped {
				continue
			}
			// If the worker has since merged again, what counts is which work this run has. git may have pruned the older.
			if has, _ := m.Reaches(ctx, head, merged.Commit); has || i == len(merges)-1 {
				return run.Errorf(run.DependencyFailed,
					"it started from the work of %s, which has been dropped; resume it to go on without that", dependency.Name())
			}
		}
	}
	return nil
}

// waitedFor is a run's After, which an answer or a retry takes over from the run before it.
func (m Merger) waitedFor(id string) (after []string, _ error) {
	r, err := m.Store.Run(id)
	for err == nil {
		if after = append(after, r.After...); r.Previous == "" {
			break
		}
		retries := r.Retry != ""
		if r, err = m.Store.Run(r.Previous); errors.Is(err, store.ErrNotFound) || err == nil && !retries && r.State != run.NeedInput {
			return after, nil
		}
	}
	return after, err
}
