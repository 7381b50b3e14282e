package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"troupe/internal/git"
	"troupe/internal/guard"
	"troupe/internal/run"
)

const waitingInQueue = "waiting in the merge queue"

// Candidate is a run's work, offered for merging: the difference from Base to Head. The queue never changes it.
type Candidate struct {
	Attempt             run.Attempt
	Worker, Name        string
	Base, Head, Message string
	// Alone is the message in case a follow-up cannot fold.
	Alone string
	Into  run.MergeSpec
	// Checks are all that it must pass, and Own those of them that are its task.
	Checks, Own []run.Check
	// Tests are guarded, if they were written before the work.
	Tests *run.Difference
	// Trial asks only whether it would merge.
	Trial bool
}

// queue is one repository's. Whoever has its turn may run checks and change its integration branches.
// Checks take turns because real suites share ports and databases.
type queue struct {
	turn chan struct{}
	// stale remembers the replays that failed, by the commits that they joined.
	stale sync.Map

	// These need the turn. counts remembers how many tests a check ran on a tree, and longest is the most that a pass with a check has taken.
	counts  map[string]guard.Count
	passes  map[string]pass
	longest map[run.Check]time.Duration
	redTip  *redTip
	// lastRan is how many tests a check ran at each machine's last merge. borrowed is set once the guard has taken another machine's count.
	lastRan  map[run.Check]map[string]int
	borrowed bool
	// runsInTurn counts the runs that were not ahead. lagging is set if the last round took only part of its batch, and still needed one.
	runsInTurn int
	lagging    bool
	// outran is set if the turn's own run has beaten the last one from ahead, and so the next is not waited for.
	outran bool

	machines standings

	starting sync.Mutex
	start    start

	repairs repairs

	mu      sync.Mutex
	waiting []*entry
	ahead   ahead
}

// entry is a candidate that waits for its verdict.
type entry struct {
	Candidate
	ctx    context.Context
	merger Merger
	// batchKey is the same for entries that can be checked together.
	batchKey string
	verdict  chan verdict

	// waits ends once it has its verdict, or is stopped. ahead, which the queue's mu guards, checks a later round's batch that ends with it.
	waits   context.Context
	ahead   *runAhead
	guesses guesses
}

type verdict struct {
	fault *run.Fault
	err   error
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

// Merge puts a candidate on its integration branch, or says why it cannot go there.
func (m Merger) Merge(ctx context.Context, c Candidate) (*run.Fault, error) {
	if c.Base == c.Head {
		return nil, cmp.Or(m.republish(ctx, c), m.reword(ctx, c))
	}
	if changes, err := m.Changes(context.WithoutCancel(ctx), c.Base, c.Head); err != nil {
		return nil, err
	} else if len(changes) == 0 {
		return nil, cmp.Or(m.republish(ctx, c), m.reword(ctx, c))
	}
	q := m.queue()
	key := fmt.Sprintf("%s %s %#v", c.Into.Integration, m.Node.Key(), m.Rules)
	if c.Trial || c.Tests != nil { // it is judged alone
		key += c.Attempt.Run
	}
	waits, leave := context.WithCancel(ctx)
	defer leave()
	e := &entry{Candidate: c, ctx: ctx, waits: waits, merger: m, batchKey: key, verdict: make(chan verdict, 1)}
	q.pushBack(e)
	for turn, stopping := q.turn, ctx.Done(); ; {
		select {
		case v := <-e.verdict:
			return v.fault, v.err
		case turn <- struct{}{}:
			go func() {
				defer q.release()
				q.runRound()
			}()
		case <-stopping:
			if q.withdraw(e) {
				return nil, context.Cause(ctx)
			}
			turn, stopping = nil, nil // a round has it, and may already have merged it
		}
	}
}

// republish moves the ref that a crash has left behind the worker's merge, before an outcome names it.
// Work that is merged is so, whether or not its run has been stopped.
func (m Merger) republish(ctx context.Context, c Candidate) error {
	lasting, q := context.WithoutCancel(ctx), m.queue()
	b, err := m.load(lasting, c.Into)
	if err != nil || !b.has(c.Worker) {
		return err
	}
	if at, err := m.Resolve(lasting, git.Heads+b.stored.Branch); err != nil || at == b.stored.Tip() {
		return err
	}
	published := make(chan error, 1)
	publish := func() {
		defer q.release()
		_, err := m.open(lasting, c.Into)
		published <- err
	}
	if q.tryTake() {
		publish()
		return <-published
	}
	go func() {
		q.turn <- struct{}{}
		publish()
	}()
	select {
	case err := <-published:
		return err
	case <-ctx.Done():
		return nil // a stop does not wait for another's check, after which the ref is moved
	}
}

func (q *queue) pushBack(e *entry) {
	e.merger.Report.Activity(waitingInQueue)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, e)
	q.ahead.changed.Fire()
}

// pushFront gives entries their places again, unless they have been stopped.
func (q *queue) pushFront(entries []*entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range slices.Backward(entries) {
		if e.ctx.Err() != nil {
			e.verdict <- verdict{err: context.Cause(e.ctx)}
		} else {
			e.merger.Report.Activity(waitingInQueue)
			q.waiting, e.ahead = slices.Insert(q.waiting, 0, e), nil
		}
	}
}

func (q *queue) withdraw(e *entry) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := len(q.waiting)
	q.waiting = slices.DeleteFunc(q.waiting, func(other *entry) bool { return other == e })
	q.ahead.changed.Fire()
	return len(q.waiting) < before
}

// takeBatch takes the first entry, and all that can be checked with it, unless the first part of those is being checked ahead.
func (q *queue) takeBatch() (batch []*entry, isPart bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch = slices.DeleteFunc(slices.Clone(q.waiting), func(e *entry) bool { return e.batchKey != q.waiting[0].batchKey })
	if size := coveredAhead(batch); size < len(batch) && !q.lagging {
		batch, isPart = batch[:size], true
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(e *entry) bool { return slices.Contains(batch, e) })
	q.ahead.asked = map[runID]bool{}
	return batch, isPart
}
