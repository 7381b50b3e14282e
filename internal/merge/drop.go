package merge

import (
	"context"
	"errors"

	"troupe/internal/run"
	"troupe/internal/store"
)

// Drop takes a worker's unlanded work away, merged or not, and returns the refs that keep it.
func (y *Yard) Drop(ctx context.Context, site Site, r run.Run, plan Plan) (refs []string, _ error) {
	release, err := y.hold(ctx, r.Worker)
	if err != nil {
		return nil, err
	}
	defer release()
	q := y.queue(site.Repo)
	site.Tell("waiting in the merge queue")
	if err := q.take(ctx); err != nil {
		return nil, err
	}
	defer q.release()
	w, err := y.workOn(ctx, site, plan)
	if err != nil {
		return nil, err
	}
	if err := w.dropMerged(ctx, r); err != nil {
		return nil, err
	}
	if err := w.dropUnmerged(context.WithoutCancel(ctx), r); err != nil {
		return nil, err
	}
	release()
	y.sweep(context.WithoutCancel(ctx), site.Repo, r.Worker)
	merges, err := y.store.MergesOf(r.Worker)
	for _, m := range merges {
		if m.Fate == store.Dropped {
			refs = append(refs, keptRef("dropped", m.Name, m.Commit))
		} else {
			refs = nil // only the newest drops count
		}
	}
	return refs, err
}

func (w *lineWork) dropMerged(ctx context.Context, r run.Run) error {
	if !hasWorker(w.line.Merges, r.Worker) {
		return nil
	}
	fault, err := w.rebuild(ctx, w.line.Base(), r.Worker)
	if fault != nil {
		return fault.Explain("without this work %s, so nothing was dropped; drop first the work that builds on it")
	}
	return err
}

func (w *lineWork) dropUnmerged(ctx context.Context, r run.Run) error {
	record, err := w.yard.store.Worktree(r.Worker)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	head, changes, err := unmerged(ctx, w.site.Repo, record)
	if err != nil || len(changes) == 0 {
		return err
	}
	m := store.Merge{Run: r.ID, Worker: r.Worker, Fate: store.Dropped, Name: r.Name(), Parent: record.Base, Commit: head}
	if err := w.site.Repo.SetRef(ctx, keptRef("dropped", m.Name, head), head); err != nil {
		return err
	}
	record.Base, record.Joining, record.Conflicts = head, false, nil
	return w.save(append(w.line.Merges, m), record)
}
