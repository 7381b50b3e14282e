package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"troupe/internal/git"
	"troupe/internal/guard"
	"troupe/internal/node"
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
}

// failure is a red verdict, which is sure once it has been run again.
type failure struct {
	node.Verdict
	sure bool
}

// runRound needs the queue's turn. If one of the batch is stopped, so is the check, and the others wait again.
func (q *queue) runRound() {
	batch := q.takeBatch()
	if len(batch) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	r := &round{open: slices.Clone(batch), unwatch: map[*entry]func() bool{}, red: map[string]failure{}, onTip: map[string]*run.Fault{}}
	for _, e := range batch {
		r.unwatch[e] = context.AfterFunc(e.ctx, cancel)
		defer r.unwatch[e]()
	}
	err := panics.Catch(func() error { return r.run(ctx, batch) })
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
	commit, checks, alone := merges[len(merges)-1].Commit, r.checksFor(slices.Concat(r.stored.Merges, merges)), len(stacked) == 1
	g, err := r.judge(ctx, commit, tree, checks, stacked[0].Tests, alone || whole)
	fault := g.fault
	switch {
	case err != nil:
		return err
	case fault == nil && stacked[0].Trial:
		r.decide(stacked[0], verdict{})
		return nil
	case fault == nil && (g.loosens == "" || alone):
		if err := r.noteEdits(ctx, stacked, merges, checks, g); err != nil {
			return err
		}
		return r.advance(ctx, stacked, merges, len(checks) > 0)
	case fault == nil: // together, one's edits could hide that another's new test fails
	case alone:
		if fault, err = r.blame(ctx, commit, fault, stacked[0].Own); err == nil {
			r.decide(stacked[0], verdict{fault: fault})
		}
		return err
	case whole && slices.Contains(stacked[0].Checks, fault.Command) && len(guard.Failures(fault.Result.Output)) > 0:
		// Without output, one worker's mending of the tip would not show beside another's mistake.
		if fault, err = r.blame(ctx, commit, fault, nil); err != nil {
			return err
		}
		stacked = slices.DeleteFunc(stacked, func(e *entry) bool {
			if fault.Blameless && len(e.Own) == 0 {
				r.decide(e, verdict{fault: fault})
			}
			return fault.Blameless && len(e.Own) == 0
		})
	}
	half := len(stacked) / 2
	if err := r.try(ctx, stacked[:half], false); err != nil {
		return err
	}
	return r.try(ctx, stacked[half:], false)
}

// judge runs the checks and the guard on a commit. With sure set, a failure counts only if it repeats.
func (r *round) judge(ctx context.Context, commit, tree string, checks []run.Check, tests *run.Tests, sure bool) (g guarded, err error) {
	key := fmt.Sprint(tree, checks)
	earlier, failedBefore := r.red[key]
	verdict := earlier.Verdict
	if !failedBefore {
		verdict, err = r.runOnce(ctx, commit, checks)
	}
	if err == nil && sure && !earlier.sure {
		verdict, err = r.runAgain(ctx, commit, checks, verdict)
	}
	if verdict.Fault != nil {
		r.red[key] = failure{verdict, sure || earlier.sure}
	}
	if err != nil || verdict.Fault != nil {
		return guarded{fault: verdict.Fault}, err
	}
	if r.rememberCounts(tree, checks, verdict); tests != nil {
		g.fault, err = r.checkFirstTests(ctx, *tests, commit, checks, verdict)
	}
	if err != nil || g.fault != nil || r.Rules.EditTests {
		return g, err
	}
	if g, err = r.checkGuard(ctx, r.tip(), commit, checks, verdict); err == nil && g.fault == nil {
		g.fault, err = r.checkEarlierEdits(ctx, r.stored.Merges, commit, checks, verdict)
	}
	return g, err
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
			m := store.Merge{
				Run: e.Attempt.Run, Worker: e.Worker, State: store.Waiting, Name: e.Name, Parent: tip, Commit: commit, Message: e.Message, Alone: e.Alone,
				Checks: e.Checks, Setup: e.Into.Setup, Copy: e.Into.Copy, Notes: lost, Named: e.Into.Named,
			}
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
func (r *round) advance(ctx context.Context, stacked []*entry, merges []store.Merge, checked bool) error {
	var taken []store.Taken
	for i, e := range stacked {
		if e.ctx.Err() != nil {
			<-ctx.Done()
			return ctx.Err()
		}
		merges[i].Checked, taken = checked, append(taken, e.taken())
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
