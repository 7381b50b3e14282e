package merge

import (
	"context"
	"fmt"
	"slices"

	"troupe/internal/run"
	"troupe/internal/store"
)

// round merges one batch. It tries them all together, and halves a batch that fails until the fault has an owner.
type round struct {
	*lineWork
	// open are the candidates without a verdict, and unwatch keeps one's end from cancelling the round.
	open    []*candidate
	unwatch map[*candidate]func() bool
	// red remembers what failed, since the last half to be tried may make up the whole again.
	red map[string]*Fault
}

// runRound needs the queue's turn. If one of the batch is stopped, so is the check, and the others wait again.
func (y *Yard) runRound(q *queue) {
	batch := q.takeBatch()
	if len(batch) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	r := &round{open: slices.Clone(batch), unwatch: map[*candidate]func() bool{}, red: map[string]*Fault{}}
	for _, c := range batch {
		r.unwatch[c] = context.AfterFunc(c.ctx, cancel)
		defer r.unwatch[c]()
	}
	site := batch[0].site
	site.Tell = func(activity string) {
		for _, c := range r.open {
			c.site.Tell(activity)
		}
	}
	var err error
	if r.lineWork, err = y.workOn(ctx, site, batch[0].plan); err == nil {
		err = r.run(ctx, batch)
	}
	for err != nil && ctx.Err() == nil && len(r.open) > 0 {
		r.decide(r.open[0], verdict{err: err})
	}
	q.putBack(r.open)
}

func (r *round) run(ctx context.Context, batch []*candidate) error {
	stale, err := r.refresh(ctx)
	if err != nil {
		return err
	}
	for _, c := range batch {
		c.noteStale(r.line, stale)
	}
	return r.try(ctx, batch)
}

func (r *round) decide(c *candidate, v verdict) {
	r.unwatch[c]()
	r.open = slices.DeleteFunc(r.open, func(other *candidate) bool { return other == c })
	c.verdict <- v
}

func (r *round) try(ctx context.Context, batch []*candidate) error {
	stacked, merges, tree, err := r.stack(ctx, batch)
	if err != nil || len(stacked) == 0 {
		return err
	}
	checks := r.site.checksFor(slices.Concat(r.line.Merges, merges))
	trial := fmt.Sprint(tree, checks)
	fault := r.red[trial]
	if fault == nil {
		if fault, err = r.verify(ctx, merges[len(merges)-1].Commit, checks); err != nil {
			return err
		}
	}
	r.red[trial] = fault
	switch {
	case fault == nil:
		return r.advance(ctx, stacked, merges, len(checks) > 0)
	case len(stacked) == 1:
		r.decide(stacked[0], verdict{fault: fault})
		return nil
	}
	half := len(stacked) / 2
	if err := r.try(ctx, stacked[:half]); err != nil {
		return err
	}
	return r.try(ctx, stacked[half:])
}

// stack makes a commit of each candidate, one on the other. One that clashes with another of the batch
// stays open, as that other may yet fail.
func (r *round) stack(ctx context.Context, batch []*candidate) (stacked []*candidate, merges []store.Merge, tree string, err error) {
	repo, tip := r.site.Repo, r.tip()
	if tree, err = repo.Tree(ctx, tip); err != nil {
		return nil, nil, "", err
	}
	for _, c := range batch {
		merged, err := repo.Replay(ctx, c.record.Base, c.head, tip)
		switch {
		case ctx.Err() != nil:
			return nil, nil, "", ctx.Err()
		case err != nil:
			r.decide(c, verdict{err: err})
		case merged.Clean && merged.Tree != tree:
			commit, err := repo.Commit(ctx, merged.Tree, c.message, tip)
			if err != nil {
				return nil, nil, "", err
			}
			m := store.Merge{
				Run: c.run.ID, Worker: c.run.Worker, Fate: store.Waiting, Name: c.run.Name(), Parent: tip, Commit: commit, Message: c.message,
				Checks: c.plan.Checks(), Setup: c.plan.Setup, Copy: c.plan.Copy,
			}
			stacked, merges, tip, tree = append(stacked, c), append(merges, m), commit, merged.Tree
		case len(stacked) > 0:
		case merged.Clean:
			c.note("nothing to merge: the same change is already there")
			c.record.Base = c.head
			r.decide(c, verdict{err: r.yard.store.SaveWorktree(c.record, true)})
		default:
			r.decide(c, verdict{fault: &Fault{Code: run.MergeConflict, Paths: merged.Conflicts, Reasons: merged.Reasons}})
		}
	}
	return stacked, merges, tree, nil
}

// advance moves the integration branch and marks the workers' work as merged, in one transaction.
func (r *round) advance(ctx context.Context, stacked []*candidate, merges []store.Merge, checked bool) error {
	var records []store.Worktree
	for i, c := range stacked {
		if c.ctx.Err() != nil {
			<-ctx.Done()
			return ctx.Err()
		}
		record := c.record
		record.Base, merges[i].Checked = c.head, checked
		records = append(records, record)
	}
	if err := r.save(slices.Concat(r.line.Merges, merges), records...); err != nil {
		return err
	}
	lagging := r.publish(context.WithoutCancel(ctx))
	for i, c := range stacked {
		c.record = records[i]
		if lagging != nil {
			c.note("the work is merged, but the branch %s could not be moved to it yet: %v", r.line.Branch, lagging)
		}
		r.decide(c, verdict{})
	}
	return lagging
}
