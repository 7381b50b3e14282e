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

// progress is how far a run has come, where its session cannot tell.
type progress struct {
	// Prepared is set once the worker may start. Turn counts how often it has been sent back since.
	Prepared bool `json:"prepared"`
	Turn     int  `json:"turn"`
	// Opening follows the brief in the first turn, and is all that opens a later one.
	Opening string `json:"opening"`
	// Answers has the final message of each turn that is over.
	Answers []string `json:"answers"`
	Repairs int      `json:"repairs"`
	// Red is the failure that the worker was last sent back with, unless that was a conflict.
	Red *merge.Fault `json:"red,omitempty"`
}

func (p progress) merging() bool { return len(p.Answers) > p.Turn }

func (l *liveRun) saveProgress() error {
	if err := l.crew.store.SaveProgress(l.ID, l.progress); err != nil {
		return run.AsError(err, run.Internal)
	}
	return nil
}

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
	if l.work, workErr = t.job.Work(l.crew.ctx); err == nil {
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

// merge returns what to send the worker back with, which is nothing once the run is complete.
func (t tenancy) merge(result string) (opening string, _ error) {
	t.leaveSlot()
	t.inbox.reopen()
	if err := t.move(run.Merging); err != nil {
		return "", run.AsError(err, run.Internal)
	}
	t.doing("committing")
	if err := t.commit(result, worker.Confirmed(t.progress.Answers[t.progress.Turn])); err != nil {
		return "", err
	}
	fault, err := t.job.Merge(t.ctx)
	if err == nil && fault == nil && t.progress.Red != nil {
		err = t.checkNotWithdrawn()
	}
	switch {
	case err != nil:
		return "", err
	case fault == nil && t.inbox.sealIfRead():
		return "", nil
	case fault == nil:
		return worker.MergedSoFar, nil
	case t.progress.Repairs >= t.plan.Repairs:
		return "", t.giveUp(fault)
	}
	if t.progress.Repairs, t.progress.Red = t.progress.Repairs+1, nil; fault.Code != run.MergeConflict {
		t.progress.Red = fault
	}
	t.tell("sent back: " + fault.Cause())
	briefing := merge.Briefing{Conflict: fault}
	if !fault.Unfinished {
		if briefing, err = t.job.CatchUp(t.ctx); err != nil {
			return "", err
		}
	}
	return worker.Repair(fault, briefing, t.plan.Setup), nil
}

// checkNotWithdrawn keeps a worker from passing a red check by undoing all of its work.
func (t tenancy) checkNotWithdrawn() error {
	work, err := t.job.Work(t.crew.ctx)
	if err != nil || work.Merge != nil {
		return err
	}
	if fails, err := t.job.FailsAlone(t.ctx, t.progress.Red); err != nil || !fails {
		return err
	}
	return t.progress.Red.Explain("%s. The worker then undid its work, and it fails without that too; resume the run to go on")
}

func (t tenancy) giveUp(fault *merge.Fault) error {
	alone := ""
	if fault.Code != run.MergeConflict {
		fails, err := t.job.FailsAlone(t.ctx, fault)
		if err != nil {
			return err
		}
		alone = map[bool]string{true: "; it also fails without this work", false: "; it passes without this work"}[fails]
	}
	tries := fmt.Sprintf("%d repairs", t.progress.Repairs)
	if t.progress.Repairs == 1 {
		tries = "1 repair"
	}
	return fault.Explain("%s, after %s%s. The work is kept on the branch %s; resume the run to go on in the same worktree",
		tries, alone, t.job.Branch())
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
	case err == nil || ending != nil && err.Error() == ending.Error():
		return ending
	case ending == nil:
		return run.AsError(err, run.SetupFailed)
	}
	return fmt.Errorf("%w; also, %s", ending, err.Error())
}
