package crew

import (
	"fmt"

	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/worker"
)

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
	t.progress.Repairs++
	t.progress.Red = nil
	if fault.Code != run.MergeConflict {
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
		alone = "; it passes without this work"
		if fails {
			alone = "; it also fails without this work"
		}
	}
	tries := fmt.Sprintf("%d repairs", t.progress.Repairs)
	if t.progress.Repairs == 1 {
		tries = "1 repair"
	}
	return fault.Explain("%s, after %s%s. The work is kept on the branch %s; resume the run to go on in the same worktree",
		tries, alone, t.job.Branch())
}
