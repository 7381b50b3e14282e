package merge

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// queue is one repository's. Whoever has its turn may run checks and change its integration branches.
// Checks take turns because real suites share ports and databases.
type queue struct {
	turn chan struct{}
	// stale remembers the replays that failed, by the commits that they joined. It needs the turn.
	stale map[[2]string]*Fault

	mu      sync.Mutex
	waiting []*candidate
}

func (y *Yard) queue(repo *git.Repo) *queue {
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.queues[repo.Common] == nil {
		y.queues[repo.Common] = &queue{turn: make(chan struct{}, 1), stale: map[[2]string]*Fault{}}
	}
	return y.queues[repo.Common]
}

func (q *queue) take(ctx context.Context) error {
	select {
	case q.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (q *queue) tryTake() bool {
	select {
	case q.turn <- struct{}{}:
		return true
	default:
		return false
	}
}

func (q *queue) release() { <-q.turn }

// candidate is a job that waits for a verdict. Until then the queue may change the job.
type candidate struct {
	*Job
	ctx context.Context
	// kind is the same for candidates that can be checked together.
	kind    string
	verdict chan verdict
}

type verdict struct {
	fault *Fault
	err   error
}

// Merge puts the committed work on the integration branch, or says why it cannot go there.
func (j *Job) Merge(ctx context.Context) (*Fault, error) {
	changes, err := j.pending(context.WithoutCancel(ctx)) // work that is merged is so, stopped or not
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		if c.Submodule {
			j.submodules = append(j.submodules, c.Path)
		}
	}
	switch {
	case len(j.submodules) > 0:
		return nil, run.Errorf(run.MergeConflict, "the worker changed the submodule %s, which troupe cannot merge; that is kept in %s, "+
			"so commit it there yourself, or resume the run to have it undone", run.List(j.submodules), j.Dir())
	case len(j.flawed) > 0:
		return j.unfinished(), nil
	case len(changes) == 0:
		return nil, j.republish(ctx)
	}
	q := j.yard.queue(j.site.Repo)
	kind := fmt.Sprintf("%s %s %#v", j.plan.Line, j.site.Shell.Key(), j.plan.Rules)
	c := &candidate{Job: j, ctx: ctx, kind: kind, verdict: make(chan verdict, 1)}
	j.site.Tell("waiting in the merge queue")
	q.mu.Lock()
	q.waiting = append(q.waiting, c)
	q.mu.Unlock()
	for turn, stopping := q.turn, ctx.Done(); ; {
		select {
		case v := <-c.verdict:
			return v.fault, v.err
		case turn <- struct{}{}:
			go func() {
				defer q.release()
				j.yard.runRound(q)
			}()
		case <-stopping:
			if q.withdraw(c) {
				return nil, context.Cause(ctx)
			}
			turn, stopping = nil, nil // a round has it, and may already have merged it
		}
	}
}

func (q *queue) withdraw(c *candidate) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := len(q.waiting)
	q.waiting = slices.DeleteFunc(q.waiting, func(other *candidate) bool { return other == c })
	return len(q.waiting) < before
}

// takeBatch takes the first candidate, and all that can be checked with it.
func (q *queue) takeBatch() (batch []*candidate) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(c *candidate) bool {
		fits := len(batch) == 0 || c.kind == batch[0].kind
		if fits {
			batch = append(batch, c)
		}
		return fits
	})
	return batch
}

// putBack gives candidates their places again, unless they have been stopped.
func (q *queue) putBack(candidates []*candidate) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, c := range slices.Backward(candidates) {
		if c.ctx.Err() != nil {
			c.verdict <- verdict{err: context.Cause(c.ctx)}
		} else {
			c.site.Tell("waiting in the merge queue")
			q.waiting = slices.Insert(q.waiting, 0, c)
		}
	}
}

// FailsAlone reports whether a failed command also fails on the integration branch, without this work.
func (j *Job) FailsAlone(ctx context.Context, fault *Fault) (bool, error) {
	var checks []store.Check
	if fault.Code == run.CheckFailed {
		checks = append(checks, fault.Command)
	}
	alone, err := j.verifyTip(ctx, checks)
	return alone != nil, err
}

// NoteOwnCheck runs the run's own check where there was nothing to merge, and tells the director if it is red.
func (j *Job) NoteOwnCheck(ctx context.Context) error {
	fault, err := j.verifyTip(ctx, []store.Check{j.plan.Own})
	if fault != nil {
		j.note("nothing was merged, and as things stand %s", fault.Cause())
	}
	return err
}

func (j *Job) verifyTip(ctx context.Context, checks []store.Check) (*Fault, error) {
	q := j.yard.queue(j.site.Repo)
	if err := q.take(ctx); err != nil {
		return nil, err
	}
	defer q.release()
	w, err := j.yard.workOn(ctx, j.site, j.plan)
	if err != nil {
		return nil, err
	}
	return w.verify(ctx, w.tip(), checks)
}
