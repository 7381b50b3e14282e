package crew

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// tenancy is a run in its worker's worktree.
type tenancy struct {
	*liveRun
	job  *merge.Job
	plan merge.Plan
}

// workInWorktree lets the worker work, and repair, until its work is merged or cannot be. The director hears once.
func (l *liveRun) workInWorktree() (run.Envelope, error) {
	t := tenancy{liveRun: l}
	if err := l.crew.store.Plan(l.ID, &t.plan); err != nil {
		return run.Envelope{}, run.AsError(err, run.Internal)
	}
	site, err := l.site()
	if err == nil {
		t.job, err = l.crew.yard.Hold(l.ctx, site, l.Run, t.plan)
	}
	if err != nil {
		return run.Envelope{}, l.explain(err)
	}
	defer t.job.Release()
	l.place.Worktree.Checks = t.plan.Checks()

	envelope, err := t.cycle()
	if err != nil {
		err = l.explain(err)
	}
	if errors.Is(err, ErrStopping) {
		return envelope, err
	}
	if l.progress.Prepared && (err != nil || envelope.Status == run.NeedInput) {
		err = t.commitUnfinished(err)
	}
	var workErr error
	l.work, workErr = t.job.Work(l.crew.ctx)
	if err == nil {
		l.work.Kept, err = "", workErr
	}
	if l.crew.ctx.Err() != nil {
		return envelope, ErrStopping
	}
	return envelope, err
}

// explain gives a fault on the way to a merge its code. If the run was stopped, that is the cause.
func (l *liveRun) explain(err error) error {
	if l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	return run.AsError(err, run.SetupFailed)
}

func (t tenancy) cycle() (run.Envelope, error) {
	if !t.progress.merging() {
		if err := t.prepare(); err != nil {
			return run.Envelope{}, err
		}
	}
	for {
		if !t.progress.merging() {
			envelope, err := t.converse()
			if err != nil || envelope.Status != run.Completed {
				return envelope, err
			}
			t.progress.Answers = append(t.progress.Answers, t.redact(envelope.Result))
			if err := t.saveProgress(); err != nil {
				return envelope, err
			}
		}
		result := strings.Join(t.progress.Answers, "\n\nLater: ")
		opening, err := t.merge(result)
		if err != nil || opening == "" {
			return run.Envelope{Status: run.Completed, Result: result}, err
		}
		t.progress.Turn, t.progress.Opening = t.progress.Turn+1, opening
		if err := t.saveProgress(); err != nil {
			return run.Envelope{}, err
		}
		t.record(run.Entry{Kind: run.EntryOpening, Text: opening})
	}
}

func (t tenancy) prepare() error {
	results, err := t.awaitTurn()
	if err != nil {
		return err
	}
	// A worker that is interrupted or answered finds its files as it left them.
	goesOn := t.progress.Prepared
	if before, err := t.crew.store.Run(t.Previous); err == nil && before.State == run.NeedInput {
		goesOn = true
	}
	briefing, err := t.job.Prepare(t.ctx, !goesOn)
	if err != nil || t.progress.Prepared {
		return err
	}
	if err := t.checkDependencies(); err != nil {
		return err
	}
	t.progress.Prepared, t.progress.Opening = true, results+worker.Brief(briefing)
	return t.saveProgress()
}

func (t tenancy) checkDependencies() error {
	newest, err := t.crew.newestOf(t.After)
	for _, r := range newest {
		if lacks, err := t.job.Lacks(t.ctx, r.Worker); err != nil {
			return err
		} else if lacks {
			return run.Errorf(run.DependencyFailed,
				"the work of %s was landed, and is not in a commit on %s; commit it, and spawn this one again", r.Name(), t.plan.Onto)
		}
	}
	return err
}

func (t tenancy) commit(summary string, confirmed func(string) bool) error {
	ctx, cancel := context.WithTimeout(t.crew.ctx, commitLimit)
	defer cancel()
	return t.job.Commit(ctx, summary, confirmed)
}

// commitUnfinished keeps the work of a run that asks, or that ends in the error which it returns again.
func (t tenancy) commitUnfinished(ending error) error {
	summary := "unfinished, to ask a question"
	if ending != nil {
		summary = fmt.Sprintf("unfinished (%s)", run.AsError(ending, run.Internal).Code)
	}
	err := t.commit(summary, worker.Confirmed(""))
	switch {
	case err == nil || ending != nil && err.Error() == ending.Error(): // it would only be said twice
		return ending
	case ending == nil:
		return run.AsError(err, run.SetupFailed)
	}
	return fmt.Errorf("%w; also, %s", ending, err.Error())
}
