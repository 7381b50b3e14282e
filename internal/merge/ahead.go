package merge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"troupe/internal/node"
	"troupe/internal/notify"
	"troupe/internal/panics"
	"troupe/internal/run"
)

// Spare machines run checks ahead of the round that will ask for them. Only the runs are ahead: every decision is made in the turn.
// A pass from ahead is a pass. A failure is no verdict, since the machine may lack what the checks need.

// errFailedAhead has a stack halved without a run of its own.
var errFailedAhead = errors.New("the stack failed on a spare machine")

// errCopiesChanged voids a run ahead.
var errCopiesChanged = errors.New("the files from `copy` changed during the checks")

// runID is all that decides a run of the checks: its tree, a pass's key, and for the guard's runs their machine.
type runID struct{ tree, key, machine string }

// ahead has a queue's runs ahead. The queue's mu guards it, and them.
type ahead struct {
	runs map[runID]*runAhead
	// asked are those that the current round has asked for, which are no longer ahead of it.
	asked map[runID]bool
	// changed fires when there may be more to run ahead, or less.
	changed notify.Signal
	// underWay is set while the turn's own run has a machine, and checkedHere if its last one had this one.
	underWay, checkedHere bool
}

// runAhead is also its own node.Reporter, since no driver may be told from its goroutine.
type runAhead struct {
	mu       *sync.Mutex
	batchKey string
	cancel   func()
	// began is zero until a machine has begun it.
	began time.Time
	notes []string
	// These are set once done is closed.
	done    chan struct{}
	verdict node.Verdict
	err     error
}

func (a *runAhead) Activity(string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.began.IsZero() {
		a.began = time.Now()
	}
}

func (a *runAhead) Note(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.notes = append(a.notes, text)
}

func (a *runAhead) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

func (a *runAhead) passed() bool {
	return a != nil && a.ended() && a.err == nil && a.verdict.Fault == nil
}
func (a *runAhead) failed() bool {
	return a != nil && a.ended() && a.err == nil && a.verdict.Fault != nil
}

// startAhead needs the queue's mu. The run lasts no longer than the last entry of its stack waits.
func (b *branch) startAhead(w wanted) *runAhead {
	q := b.queue()
	ctx, cancel := context.WithCancel(w.last.waits)
	a := &runAhead{mu: &q.mu, batchKey: w.last.batchKey, cancel: cancel, done: make(chan struct{})}
	if q.ahead.runs == nil {
		q.ahead.runs = map[runID]*runAhead{}
	}
	q.ahead.runs[w.id] = a
	context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.ahead.runs[w.id] == a {
			delete(q.ahead.runs, w.id)
		}
	})
	v := w.Verification
	v.Elsewhere = true
	go func() {
		defer q.ahead.changed.Fire()
		defer close(a.done)
		a.err = panics.Catch(func() (err error) {
			if a.verdict, err = b.Node.Verify(ctx, v, a); err == nil {
				if q.machines.note(a.verdict); !b.stillCopies(ctx, v.Rules, w.copied) {
					return errCopiesChanged
				}
			}
			return err
		})
	}()
	return a
}

// dropAhead needs the queue's mu.
func (q *queue) dropAhead(matches func(runID, *runAhead) bool) {
	for id, a := range q.ahead.runs {
		if matches(id, a) {
			a.cancel()
			delete(q.ahead.runs, id)
		}
	}
}

func (q *queue) hasRunsAhead() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, a := range q.ahead.runs {
		if !a.ended() {
			return true
		}
	}
	return false
}

// forgetTree is for a tree that has failed, of which no earlier pass counts.
func (q *queue) forgetTree(tree string) {
	delete(q.passes, tree)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropAhead(func(id runID, _ *runAhead) bool { return id.tree == tree })
}

// ask takes a run over for the turn. It is nil unless a machine has begun it.
func (q *queue) ask(id runID) (_ *runAhead, began time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ahead.asked != nil {
		q.ahead.asked[id] = true
	}
	if a := q.ahead.runs[id]; a != nil && (a.ended() || !a.began.IsZero()) {
		return a, a.began
	}
	q.dropAhead(func(other runID, _ *runAhead) bool { return other == id })
	return nil, began
}

// runUnlessAhead waits for a run ahead for as long as the checks are known to take. After that it runs them too, and takes the first to answer.
func (b *branch) runUnlessAhead(ctx context.Context, id runID, commit string, checks []run.Check) (node.Verdict, error) {
	q := b.queue()
	a, began := q.ask(id)
	if a == nil {
		return b.runAfresh(ctx, commit, checks)
	}
	if !a.ended() && !q.outran {
		b.Report.Activity("checking on a spare machine")
		select {
		case <-a.done:
		case <-time.After(time.Until(began.Add(q.longestOf(checks) * 5 / 4))):
		case <-ctx.Done():
			return node.Verdict{}, context.Cause(ctx)
		}
	}
	answers := func() bool { return a.passed() || a.failed() && b.steers != nil && b.steers(a.verdict.Fault) }
	if !answers() {
		if verdict, err := b.runBeside(ctx, a, answers, commit, checks); err == nil || !answers() {
			q.outran = !a.ended()
			if a.cancel(); a.failed() && err == nil && verdict.Fault == nil {
				return b.clearFailure(ctx, commit, checks, a.verdict.Fault, verdict)
			}
			return verdict, err
		}
	}
	if q.outran = false; a.failed() {
		return node.Verdict{}, errFailedAhead
	}
	a.cancel()
	q.mu.Lock()
	notes := slices.Clone(a.notes)
	q.mu.Unlock()
	for _, note := range notes {
		b.Report.Note(note)
	}
	return a.verdict, nil
}

// runBeside runs the checks, until a run ahead answers in their stead.
func (b *branch) runBeside(ctx context.Context, a *runAhead, answers func() bool, commit string, checks []run.Check) (node.Verdict, error) {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watching.Go(func() {
		select {
		case <-a.done:
			if answers() {
				cancel()
			}
		case <-ctx.Done():
		}
	})
	return b.runAfresh(ctx, commit, checks)
}

// steersBy tells the failures from ahead that are worth a halving: those of a machine on which the checks have passed, or like one of the round's own.
// One that the tip is known for needs a run of its own, which may excuse the whole stack.
func (r *round) steersBy() func(*run.Fault) bool {
	var own []*run.Fault
	for _, f := range r.red {
		own = append(own, f.Fault)
	}
	q, tip := r.queue(), r.knownOnTip()
	return func(fault *run.Fault) bool {
		like := func(other *run.Fault) bool { return failsAlike(fault, other) }
		return (tip == nil || !like(tip)) && q.machines.isUndoubted(fault.Machine) && (q.machines.isProven(fault.Machine) || slices.ContainsFunc(own, like))
	}
}

// coveredAhead is how many of a batch make up its first stack that is checked ahead. It is all of them if the others would be slower for that.
// It needs the queue's mu.
func coveredAhead(batch []*entry) int {
	first := slices.IndexFunc(batch, (*entry).endsStack)
	if first >= 0 && (batch[first].ahead.ended() || batch[len(batch)-1].endsStack()) {
		return first + 1
	}
	return len(batch)
}

func (e *entry) endsStack() bool { return e.ahead != nil && (!e.ahead.ended() || e.ahead.err == nil) }

// turnReporter tells the runs ahead once the turn's own run has begun, and so has its machine.
type turnReporter struct {
	node.Reporter
	q *queue
}

func (t turnReporter) Activity(text string) {
	t.Reporter.Activity(text)
	t.q.mu.Lock()
	defer t.q.mu.Unlock()
	if !t.q.ahead.underWay && !t.q.ahead.checkedHere {
		t.q.ahead.underWay = true
		t.q.ahead.changed.Fire()
	}
}

// verifyInTurn is a run that somebody waits for.
func (b *branch) verifyInTurn(ctx context.Context, v node.Verification) (node.Verdict, error) {
	q := b.queue()
	q.runsInTurn++
	v.Slot = b.Slot()
	verdict, err := b.Node.Verify(ctx, v, turnReporter{b.Report, q})
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ahead.underWay = false; err == nil {
		q.ahead.checkedHere = verdict.Machine == ""
		q.machines.note(verdict)
	}
	return verdict, err
}
