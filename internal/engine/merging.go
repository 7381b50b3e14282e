package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// commitLimit bounds the git work at a run's end, which a kill does not cancel.
const commitLimit = 10 * time.Minute

func (d *driver) newMerger() (merge.Merger, error) {
	e, project := d.engine, d.Project
	checkout, err := d.env.Checkout(e.ctx)
	m := merge.Merger{
		Queues: e.queues, Checkout: checkout, Rules: rulesOf(d.env), Node: d.node, Report: d,
		Slot: func() int { return e.slots.reserve(project) },
	}
	if d.Merge != nil {
		m.Rules = d.Merge.Rules
	}
	return m, err
}

// prepareWorktree starts the worker from the integration branch. One that is interrupted finds its files as it left them.
func (d *driver) prepareWorktree(dependencies []run.Run) (b node.Briefing, err error) {
	st, goesOn := d.engine.Store, d.progress.Prepared
	if d.Previous != "" {
		asked, _ := st.Envelope(d.Previous) // a broken store fails the next write
		defer func() { b.Held = asked.Held }()
		if progress, err := d.engine.progressOf(d.Previous); err == nil && d.Retry != "" && !d.progress.Prepared {
			d.progress.Failed = progress.Failed // so that doing nothing does not pass for a repair
		}
	}
	var tip string
	if _, missing := st.Worktree(d.Worker); missing != nil || !goesOn {
		if tip, err = d.merger.Start(d.ctx, *d.Merge); err != nil {
			return b, err
		}
	}
	if b, err = d.workspace.Prepare(d.ctx, tip, d.slot()); err != nil {
		return b, err
	}
	// Landed work is missing from the user's branch while a squash waits for its commit.
	for _, r := range dependencies {
		last, err := st.LastMerge(r.Worker)
		if err != nil {
			return b, err
		} else if last.State != store.Landed {
			continue
		}
		if has, sure, _ := d.merger.Contains(d.ctx, b.Base, last.Parent, last.Commit); sure && !has { // git may have pruned an old commit
			return b, run.Errorf(run.DependencyFailed,
				"the work of %s was landed, and is not in a commit on %s; commit it, and retry this run", r.Name(), d.Merge.Onto)
		}
	}
	return b, nil
}

func (d *driver) commit(summary string, confirmed []string) (node.Commit, error) {
	ctx, cancel := context.WithTimeout(d.engine.ctx, commitLimit)
	defer cancel()
	return d.workspace.Commit(ctx, summary, confirmed)
}

// merge is a worker's PhaseMerging: its work is merged, sent back, passed on or held, or it is out of repairs. The director hears once.
func (d *driver) merge() (run.Event, error) {
	d.leaveSlot()
	d.inbox.Reopen()
	d.transcript.Show("committing")
	if err := d.takeOverWork(); err != nil {
		return "", err
	}
	report := reportOf(d.progress)
	work, err := d.submit(report)
	switch {
	case err != nil:
		return "", err
	case work.Partial:
		return d.sendBack(reportAgain), nil
	case work.Conflict != nil:
		return d.repair(work.Conflict, work)
	case d.lineup().WritesTests:
		return d.proveTests(work, report)
	}
	hasWork, err := d.hasWork(work)
	if err != nil {
		return "", err
	}
	candidate := d.candidate(work)
	if candidate.Trial = hasWork && d.needsReview(work); candidate.Trial && d.verdictOn(work) != nil {
		return d.followReview(d.verdictOn(work), report)
	}
	fault, err := d.offer(candidate, hasWork)
	switch {
	case err != nil:
		return "", err
	case fault != nil && fault.Weakened:
		return d.hold(fault, report), nil
	case fault != nil:
		return d.repair(fault, work)
	case candidate.Trial:
		return d.requestReview(work)
	}
	return d.complete(report)
}

// reportOf joins the final messages of the author's turns.
func reportOf(p store.Progress) string {
	return strings.Join(p.Answers[min(p.TryTurn, len(p.Answers)):], run.LaterReport)
}

// submit commits the worker's files, unless they can never be merged.
func (d *driver) submit(report string) (work node.Commit, err error) {
	confirmed := run.Confirmed(d.progress.Answers[d.progress.Turn])
	if d.lineup().Reviews() { // a reviewer can read the branch, which must not have the author's report
		_, err = d.commit("for review", confirmed)
	}
	if err == nil {
		work, err = d.commit(report, confirmed)
	}
	if err != nil || work.Partial {
		return work, err
	} else if work.Refusal != nil {
		return work, work.Refusal
	}
	if work, err = d.runHooks(work); err != nil {
		return work, err
	}
	if err := d.checkDependenciesKept(); err != nil {
		return work, err
	}
	return work, d.saveProgress()
}

// hasWork asks git only where a review or the tests that came first need to know.
func (d *driver) hasWork(work node.Commit) (bool, error) {
	if l := d.lineup(); work.Base == work.Head || !l.Reviews() && l.Tests == nil {
		return work.Base != work.Head, nil
	}
	changes, err := d.merger.Changes(d.ctx, work.Base, work.Head)
	return len(changes) > 0, err
}

func (d *driver) candidate(work node.Commit) merge.Candidate {
	c := merge.Candidate{
		Attempt: d.Current(), Worker: d.Worker, Name: d.Name(),
		Base: work.Base, Head: work.Head, Message: work.Message, Alone: work.Alone, Into: *d.Merge, Checks: d.Checks(), Own: d.OwnChecks(),
	}
	if !d.accepted() {
		c.Tests = d.lineup().Tests
	}
	return c
}

// offer puts a candidate in the merge queue, and does not let the lack of any work pass for a repair.
func (d *driver) offer(c merge.Candidate, hasWork bool) (*run.Fault, error) {
	if fault, err := d.checkTestsKept(hasWork); fault != nil || err != nil {
		return fault, err
	}
	if err := d.checkObjectionsMet(hasWork); err != nil {
		return nil, err
	}
	d.merger.Rules.EditTests = d.Merge.EditTests || d.EditTests || d.accepted()
	fault, err := d.merger.Merge(d.ctx, c)
	if fault == nil && !c.Trial || fault != nil && fault.Weakened {
		d.endRepair()
	}
	if err != nil || fault != nil || c.Trial {
		return fault, err
	}
	return d.checkNotAvoided()
}

// complete follows a merge.
func (d *driver) complete(report string) (run.Event, error) {
	d.progress.Review = nil
	if err := d.releaseTests(); err != nil {
		return "", err
	} else if !d.inbox.SealIfRead() {
		return d.sendBack(mergedSoFar), nil
	}
	if d.progress.FirstFailure != "" {
		d.Note("it was sent back on the way: " + d.progress.FirstFailure)
	}
	d.outcome.Status, d.outcome.Result = run.Completed, report
	return "", nil
}

func (d *driver) sendBack(opening string) run.Event {
	d.progress.Turn, d.progress.Opening = d.progress.Turn+1, opening
	if d.progress.Review != nil {
		d.progress.Review.Held = false
	}
	return run.EventSendBack
}

// merges are this run's, oldest first.
func (d *driver) merges() ([]store.Merge, error) {
	merges, err := d.engine.Store.MergesOf(d.Worker)
	return slices.DeleteFunc(merges, func(m store.Merge) bool { return m.Run != d.ID }), err
}

// accountForFiles commits what a run that is ending has left, and says in its outcome what became of its files.
// It returns the error that the run ends with.
func (d *driver) accountForFiles(ending error) error {
	if d.Merge != nil && d.progress.Prepared && (ending != nil || d.outcome.Status == run.NeedInput) {
		ending = d.commitUnfinished(ending)
	}
	ctx, cancel := context.WithTimeout(d.engine.ctx, commitLimit)
	defer cancel()
	work, changed, err := d.workspace.Work(ctx)
	if err == nil && d.Merge != nil {
		err = d.addMerges(ctx, &work, changed)
	}
	d.noteChanges(work.Changed)
	work.Notes = d.outcome.Notes
	if d.outcome.Work = work; ending == nil {
		ending = err
		if !d.outcome.Held {
			d.outcome.Kept = ""
		}
	}
	if d.Merge != nil && d.engine.ctx.Err() != nil {
		return api.ErrStopping
	}
	return ending
}

func (d *driver) commitUnfinished(ending error) error {
	summary := "unfinished, to ask a question"
	if ending != nil {
		summary = fmt.Sprintf("unfinished (%s)", run.AsError(ending, run.Internal).Code)
	}
	_, err := d.commit(summary, nil)
	switch {
	case err == nil || ending != nil && err.Error() == ending.Error(): // it would only be said twice
		return ending
	case ending == nil:
		return run.AsError(err, run.SetupFailed)
	}
	return fmt.Errorf("%w; also, %s", ending, err.Error())
}
