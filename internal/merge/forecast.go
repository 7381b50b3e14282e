package merge

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"troupe/internal/node"
	"troupe/internal/panics"
	"troupe/internal/run"
	"troupe/internal/store"
)

// A forecast plays a round forward, with each stack passing and failing, and gives the spare machines the likeliest runs.
// A wrong one costs only those runs.
const (
	// A stack passes with usualChance, or with an even one while a failure has no owner. No run under leastChance is worth a machine.
	usualChance = 0.95
	leastChance = 1.0 / 16
	// maxSteps bounds a forecast's git work.
	maxSteps = 128
	// Machines say late that they are free, so they are counted again after a change, ever less often.
	firstRecount, lastRecount = 250 * time.Millisecond, time.Minute
)

// future is one way in which a round may go on.
type future struct {
	chance float64
	merges []store.Merge
	tree   string
	// todo are the stacks to try, in order.
	todo []part
	// unowned is the last run that failed, until that has an owner.
	unowned runID
}

// part is some entries that are tried together. later is set if they wait for a round of their own.
type part struct {
	entries []*entry
	later   bool
}

// wanted is a run that a future asks for. last is the last entry of its stack, and opens is set if a later round begins with it.
type wanted struct {
	id runID
	node.Verification
	copied string
	last   *entry
	opens  bool
}

// forecast has its own copy of what it needs of a round, since it works beside that.
type forecast struct {
	*branch
	batchKey string
	broken   []run.Check
	now      future
	// current is the stack that the round is judging, and red are those that have failed in it.
	current runID
	red     map[string]failure
}

// lookAhead keeps the spare machines busy while a stack is judged, until the next call or the round's end.
func (r *round) lookAhead(ctx context.Context, s stacking) {
	r.stopLooking()
	f := &forecast{branch: r.with(slices.Clone(r.stored.Merges)), batchKey: s.entries[0].batchKey, broken: slices.Clone(r.broken), red: maps.Clone(r.red)}
	f.current, f.now = r.idOf(s.tree, s.checks, r.copied), future{chance: 1, merges: f.stored.Merges, unowned: r.unowned, todo: []part{{entries: slices.Clone(s.entries)}}}
	for _, entries := range slices.Backward(r.halves) {
		f.now.todo = append(f.now.todo, part{entries: slices.Clone(entries)})
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	r.stopLooking = func() { cancel(); <-done }
	go func() {
		defer close(done)
		_ = panics.Catch(func() error { f.follow(ctx); return nil }) // the round needs nothing of it
	}()
}

func (f *forecast) follow(ctx context.Context) {
	for q, recount := f.queue(), firstRecount; ctx.Err() == nil; {
		changed := q.ahead.changed.Next()
		var again <-chan time.Time
		if room := f.room(ctx); room > 0 {
			if runs, err := f.likeliest(ctx, room); err == nil {
				f.keepOnly(runs)
			}
		}
		if q.machines.hasOthers() {
			again = time.After(recount)
		}
		select {
		case <-changed:
			recount = firstRecount
		case <-again:
			recount = min(2*recount, lastRecount)
		case <-ctx.Done():
		}
	}
}

// room is how many runs may be ahead at once. It leaves a machine for the turn's own runs, if those go elsewhere too.
func (f *forecast) room(ctx context.Context) int {
	q, free := f.queue(), f.Node.Spare(ctx, f.checkRules())
	q.mu.Lock()
	defer q.mu.Unlock()
	if free -= q.machines.doubted(); !q.ahead.checkedHere && !q.ahead.underWay {
		free--
	}
	own := 0
	for id, a := range q.ahead.runs {
		if a.ended() {
			continue
		} else if a.began.IsZero() {
			free--
		}
		if a.batchKey == f.batchKey && !q.ahead.asked[id] {
			own++
		}
	}
	return own + max(free, 0)
}

// likeliest lists runs until as many have no result yet as there is room for.
func (f *forecast) likeliest(ctx context.Context, room int) (runs []wanted, _ error) {
	q, now := f.queue(), f.now
	copied, err := f.Node.Copied(ctx, f.checkRules().Copy)
	if err != nil {
		return nil, err
	}
	if now.tree, err = f.Tree(ctx, f.tip()); err != nil {
		return nil, err
	}
	now.todo = slices.Concat(now.todo, q.laterParts(f.batchKey))
	futures, listed := []future{now}, map[runID]bool{}
	for step := 0; step < maxSteps && len(futures) > 0; step++ {
		slices.SortStableFunc(futures, func(a, b future) int { return cmp.Compare(b.chance, a.chance) })
		at := futures[0]
		if futures = futures[1:]; len(at.todo) == 0 || at.chance < leastChance {
			continue
		}
		s, err := f.stackOn(ctx, at)
		if err != nil {
			return nil, err
		} else if len(s.entries) == 0 {
			at.todo = at.todo[1:]
			futures = append(futures, at)
			continue
		}
		id := f.idOf(s.tree, s.checks, copied)
		passing := f.chanceOf(at, s, id)
		futures = append(futures, at.afterPass(s, passing), at.afterFailure(s, id, 1-passing))
		for i, w := range f.wantedFor(s, id, copied) {
			w.copied, w.last, w.opens = copied, s.entries[len(s.entries)-1], i == 0 && at.todo[0].later
			a, asked := q.lookUp(w.id)
			switch known := a != nil && a.ended(); {
			case asked || listed[w.id] || w.id == f.current && a == nil:
			case known:
				runs = append(runs, w)
			case passing == 0 && (s.alone() || w.id == at.unowned):
			case room > 0:
				runs, room = append(runs, w), room-1
			default:
				return runs, nil
			}
			listed[w.id] = true
		}
	}
	return runs, nil
}

// wantedFor is a stack's run and, once a machine has passed that, the guard's runs on the same one.
func (f *forecast) wantedFor(s guess, id runID, copied string) []wanted {
	if len(s.checks) == 0 {
		return nil
	}
	runs := []wanted{{id: id, Verification: f.verification(s.commit, s.checks)}}
	a, _ := f.queue().lookUp(id)
	if !a.passed() {
		return runs
	}
	there := *f.on(a.verdict.Machine)
	there.only = new(a.verdict.Machine)
	for _, r := range s.revised {
		runs = append(runs, wanted{id: there.idOf(r.tree, r.checks, copied), Verification: there.verification(r.commit, r.checks)})
	}
	return runs
}

func (f *forecast) chanceOf(at future, s guess, id runID) float64 {
	a, _ := f.queue().lookUp(id)
	_, isRed := f.red[s.key()]
	switch {
	case a.passed():
		return 1
	case isRed || s.tree == at.unowned.tree || a.failed() && f.queue().machines.isProven(a.verdict.Machine):
		return 0
	case at.unowned != runID{} || a.failed():
		return 0.5
	}
	return usualChance
}

func (at future) afterPass(s guess, chance float64) future {
	if at.unowned.tree == s.tree {
		at.unowned = runID{}
	}
	return future{at.chance * chance, slices.Concat(at.merges, s.merges), s.tree, at.todo[1:], at.unowned}
}

func (at future) afterFailure(s guess, id runID, chance float64) future {
	if s.alone() {
		return future{at.chance * chance, at.merges, at.tree, at.todo[1:], runID{}}
	}
	half := len(s.entries) / 2
	return future{at.chance * chance, at.merges, at.tree, append([]part{{entries: s.entries[:half]}, {entries: s.entries[half:]}}, at.todo[1:]...), id}
}

// keepOnly starts the runs that are wanted, and cancels the others.
func (f *forecast) keepOnly(runs []wanted) {
	q := f.queue()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropAhead(func(id runID, a *runAhead) bool {
		return a.batchKey == f.batchKey && !a.ended() && !q.ahead.asked[id] && !slices.ContainsFunc(runs, func(w wanted) bool { return w.id == id })
	})
	for _, e := range q.waiting {
		e.ahead = nil
	}
	for _, w := range runs {
		a := q.ahead.runs[w.id]
		if a == nil && !q.ahead.asked[w.id] && w.last.waits.Err() == nil {
			a = f.startAhead(w)
		}
		if w.opens && w.last.ahead == nil {
			w.last.ahead = a
		}
	}
}

func (q *queue) lookUp(id runID) (_ *runAhead, asked bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.ahead.runs[id], q.ahead.asked[id]
}

// laterParts are the batches of the next rounds, if those go on from this one: each that is checked ahead, and then the rest.
func (q *queue) laterParts(batchKey string) (parts []part) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var entries []*entry
	for _, e := range q.waiting {
		if e.batchKey != batchKey {
			break
		} else if entries = append(entries, e); e.endsStack() {
			parts, entries = append(parts, part{entries, true}), nil
		}
	}
	if len(entries) > 0 {
		parts = append(parts, part{entries, true})
	}
	return parts
}
