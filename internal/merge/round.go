package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"troupe/internal/git"
	"troupe/internal/panics"
	"troupe/internal/run"
	"troupe/internal/store"
)

// round merges one batch. It tries them all together, and halves a batch that fails until the fault has an owner.
type round struct {
	*branch
	// open are the entries without a verdict, and unwatch keeps one's end from cancelling the round.
	open    []*entry
	unwatch map[*entry]func() bool
	// red remembers what failed, since the last half to be tried may make up the whole again, and onTip how it went without the work.
	red   map[string]failure
	onTip map[string]*run.Fault
	// copied stands for the files from `copy`, and broken are the checks of earlier merges that fail on the tip.
	copied string
	broken []run.Check
	// halves wait for the one that is being tried, innermost last. unowned is the last stack that failed, until that has an owner.
	halves      [][]*entry
	unowned     runID
	stopLooking func()
}

// runRound needs the queue's turn. If one of the batch is stopped, so is the check, and the others wait again.
func (q *queue) runRound() {
	batch, isPart := q.takeBatch()
	if len(batch) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	r := &round{open: slices.Clone(batch), unwatch: map[*entry]func() bool{}, red: map[string]failure{}, onTip: map[string]*run.Fault{}, stopLooking: func() {}}
	for _, e := range batch {
		r.unwatch[e] = context.AfterFunc(e.ctx, cancel)
		defer r.unwatch[e]()
	}
	runs := q.runsInTurn
	err := panics.Catch(func() error { return r.run(ctx, batch) })
	r.stopLooking()
	q.lagging = isPart && q.runsInTurn > runs
	for err != nil && !errors.Is(err, errDiscarded) && ctx.Err() == nil && len(r.open) > 0 {
		r.decide(r.open[0], verdict{err: err})
	}
	q.pushFront(r.open)
}

func (r *round) run(ctx context.Context, batch []*entry) (err error) {
	m := batch[0].merger
	m.Report = r
	if r.branch, err = m.open(ctx, batch[0].Into); err != nil {
		return err
	}
	stale, err := r.refresh(ctx)
	if err != nil {
		return err
	}
	r.noteStale(r, stale)
	if r.copied, err = r.Node.Copied(ctx, r.checkRules().Copy); err != nil {
		return err
	}
	r.meetRedTip()
	return r.try(ctx, batch, true)
}

// Activity and Note report to every run that has no verdict yet.
func (r *round) Activity(text string) {
	for _, e := range r.open {
		e.merger.Report.Activity(text)
	}
}

func (r *round) Note(text string) {
	for _, e := range r.open {
		e.merger.Report.Note(text)
	}
}

func (r *round) decide(e *entry, v verdict) {
	r.unwatch[e]()
	r.open = slices.DeleteFunc(r.open, func(other *entry) bool { return other == e })
	e.verdict <- v
}

// try merges what it can of a batch. A half of one is judged by one run of the checks, which at worst has it halved again.
func (r *round) try(ctx context.Context, batch []*entry, whole bool) error {
	stacked, merges, tree, err := r.stack(ctx, batch)
	if err != nil || len(stacked) == 0 {
		return err
	}
	s := stacking{entries: stacked, commit: merges[len(merges)-1].Commit, tree: tree}
	if s.checks, err = r.checksToMerge(ctx, merges); err != nil {
		return err
	}
	r.lookAhead(ctx, s)
	g, slow, err := r.judge(ctx, s, s.alone() || whole)
	fault, half := g.fault, len(stacked)/2
	if r.unowned.tree == tree || fault != nil && s.alone() {
		r.unowned = runID{}
	}
	switch {
	case errors.Is(err, errFailedAhead):
	case err != nil:
		return err
	case slow && r.queue().longestOf(s.checks) == 0: // one alone shows how long the checks take
		half = 1
	case slow:
	case fault == nil && stacked[0].Trial:
		r.decide(stacked[0], verdict{})
		return nil
	case fault == nil && (g.loosens == "" || s.alone()):
		if err := r.noteEdits(ctx, stacked, merges, r.checksFor(slices.Concat(r.stored.Merges, merges)), g); err != nil {
			return err
		}
		r.noteRan(tree, s.checks, g.machine)
		r.noteCounted(merges, tree, g.machine)
		merges[len(merges)-1].Passed = &store.Passed{Tree: tree, Checks: s.checks}
		for i := range merges {
			merges[i].Checked = len(s.checks) > 0
		}
		setCheckedOn(merges, g.machine)
		return r.advance(ctx, stacked, merges)
	case fault == nil: // together, one's edits could hide that another's new test fails
	case s.alone():
		return r.decideFailure(ctx, s, fault)
	case whole || r.tipHas(fault):
		if stacked, err = r.excuse(ctx, s, fault); err != nil {
			return err
		}
		half = len(stacked) / 2
	}
	r.unowned, r.halves = r.idOf(tree, s.checks, r.copied), append(r.halves, stacked[half:])
	if err := r.try(ctx, stacked[:half], false); err != nil {
		return err
	}
	r.halves = r.halves[:len(r.halves)-1]
	return r.try(ctx, stacked[half:], false)
}

// decideFailure is for one candidate alone. An earlier worker's check that was broken already is for the landing to name.
func (r *round) decideFailure(ctx context.Context, s stacking, fault *run.Fault) error {
	e := s.entries[0]
	fault, err := r.blame(ctx, s.commit, fault, e.Own)
	if err != nil {
		return err
	}
	if fault.Code == run.CheckFailed && fault.FailsWithout && !slices.Contains(r.checksFor(nil), fault.Command) && !slices.Contains(e.Checks, fault.Command) {
		r.broken = append(r.broken, fault.Command)
		return r.try(ctx, s.entries, false)
	}
	r.decide(e, verdict{fault: fault})
	return nil
}

// noteEdits tells of edits to the tests that are about to merge, now and at the landing.
func (r *round) noteEdits(ctx context.Context, stacked []*entry, merges []store.Merge, checks []run.Check, g guarded) (err error) {
	for i, e := range stacked {
		var note string
		if m := &merges[i]; r.Rules.EditTests {
			if note, err = r.noteAllowed(ctx, *m, checks); err != nil {
				return err
			}
			m.EditsAllowed = note != ""
		} else if m.EditsTests = g.edited || g.loosens != ""; g.loosens != "" {
			note = fmt.Sprintf("%s passes the tests as they were too, but %s", m.Name, g.loosens)
		}
		if note != "" {
			merges[i].Notes = append(merges[i].Notes, note)
			e.merger.Report.Note(note)
		}
	}
	return nil
}

// stack makes a commit of each candidate, one on the other. One that clashes with another of the batch
// stays open, as that other may yet fail.
func (r *round) stack(ctx context.Context, batch []*entry) (stacked []*entry, merges []store.Merge, tree string, err error) {
	tip := r.tip()
	if tree, err = r.Tree(ctx, tip); err != nil {
		return nil, nil, "", err
	}
	for _, e := range batch {
		merged, lost, err := r.replay(ctx, e, tip)
		switch {
		case ctx.Err() != nil:
			return nil, nil, "", ctx.Err()
		case err != nil:
			r.decide(e, verdict{err: err})
		case merged.Clean && merged.Tree != tree:
			commit, err := r.Commit(ctx, merged.Tree, e.Message, tip)
			if err != nil {
				return nil, nil, "", err
			}
			m := e.merge(tip, commit)
			m.Notes = lost
			stacked, merges, tip, tree = append(stacked, e), append(merges, m), commit, merged.Tree
		case len(stacked) > 0:
		case merged.Clean && e.Trial:
			r.decide(e, verdict{})
		case merged.Clean:
			if len(merged.LostChange) == 0 {
				e.merger.Report.Note("nothing to merge: the same change is already there")
			}
			r.decide(e, verdict{err: r.Store.SaveIntegration(r.stored, e.taken())})
		default:
			r.decide(e, verdict{fault: &run.Fault{Code: run.MergeConflict, Paths: merged.Conflicts, Reasons: merged.Reasons}})
		}
	}
	return stacked, merges, tree, nil
}

// replay puts an entry's work on a commit, and says what a merge driver left out. A drop may have come while it waited.
func (r *round) replay(ctx context.Context, e *entry, onto string) (merged git.Merged, lost []string, err error) {
	if err = r.CheckDependencies(ctx, e.Attempt.Run, e.Base); err == nil {
		merged, err = r.Replay(ctx, e.Base, e.Head, onto)
	}
	if err == nil && merged.Clean {
		lost, err = NameLost(ctx, r.Repo, e.Name, e.Head, merged)
	}
	for _, note := range lost {
		e.merger.Report.Note(note)
	}
	return merged, lost, err
}

func (c Candidate) taken() store.Taken {
	return store.Taken{By: c.Attempt, Worker: c.Worker, Head: c.Head}
}

// advance moves the integration branch and marks the workers' work as merged, in one transaction.
func (r *round) advance(ctx context.Context, stacked []*entry, merges []store.Merge) error {
	var taken []store.Taken
	for _, e := range stacked {
		if e.ctx.Err() != nil {
			<-ctx.Done()
			return ctx.Err()
		}
		taken = append(taken, e.taken())
	}
	if err := r.checkNotDiscarded(ctx); err != nil {
		return err
	}
	if err := r.save(slices.Concat(r.stored.Merges, merges), taken...); err != nil {
		return err
	}
	lagging := r.publish(context.WithoutCancel(ctx))
	for _, e := range stacked {
		if lagging != nil {
			e.merger.Report.Note(fmt.Sprintf("the work is merged, but the branch %s could not be moved to it yet: %v", r.stored.Branch, lagging))
		}
		r.decide(e, verdict{})
	}
	return lagging
}
