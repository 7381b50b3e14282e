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

// laterReport goes between the final messages of a run's turns.
const laterReport = run.LaterReport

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
		if tip, err = d.merger.Tip(d.ctx, *d.Merge); err != nil {
			return b, err
		}
	}
	if b, err = d.workspace.Prepare(d.ctx, tip, d.ticket.number); err != nil {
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

// merge is a worker's PhaseMerging: its work is merged, or it is sent back, or it is out of repairs. The director hears once.
func (d *driver) merge() (run.Event, error) {
	d.leaveSlot()
	d.inbox.Reopen()
	d.transcript.Show("committing")
	if err := d.takeOverWork(); err != nil {
		return "", err
	}
	result := strings.Join(d.progress.Answers, laterReport)
	work, err := d.commit(result, run.Confirmed(d.progress.Answers[d.progress.Turn]))
	if err != nil {
		return "", err
	} else if work.Refusal != nil {
		return "", work.Refusal
	}
	if work, err = d.runHooks(work); err != nil {
		return "", err
	}
	if err := d.checkDependenciesKept(); err != nil {
		return "", err
	}
	if err := d.engine.Store.SaveProgress(d.Current(), d.progressToSave()); err != nil {
		return "", err
	}
	fault := work.Conflict
	if fault == nil {
		// Accepting covers the work as it was held, and not what a repair makes of it.
		d.merger.Rules.EditTests = d.Merge.EditTests || d.EditTests || d.Accepts && d.progress.Turn == 0
		fault, err = d.merger.Merge(d.ctx, merge.Candidate{
			Attempt: d.Current(), Worker: d.Worker, Name: d.Name(),
			Base: work.Base, Head: work.Head, Message: work.Message, Into: *d.Merge, Checks: d.Checks(), Own: d.OwnChecks(),
		})
	}
	if fault == nil || fault.Weakened {
		d.endRepair()
	}
	if err == nil && fault == nil {
		fault, err = d.checkNotAvoided()
	}
	switch {
	case err != nil:
		return "", err
	case fault == nil && d.inbox.SealIfRead():
		if d.progress.FirstFailure != "" {
			d.Note("it was sent back on the way: " + d.progress.FirstFailure)
		}
		d.outcome.Status, d.outcome.Result = run.Completed, result
		return "", nil
	case fault == nil:
		return d.sendBack(mergedSoFar), nil
	case fault.Weakened:
		return d.hold(fault, result), nil
	}
	return d.repair(fault, work)
}

func (d *driver) sendBack(opening string) run.Event {
	d.progress.Turn, d.progress.Opening = d.progress.Turn+1, opening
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
