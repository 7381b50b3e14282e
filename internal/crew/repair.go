package crew

import (
	"fmt"

	"troupe/internal/config"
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
	if err == nil && fault == nil {
		err = t.checkNotAvoided()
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

// checkNotAvoided keeps a worker from hiding a red check by doing no work, or by undoing all of it.
func (t tenancy) checkNotAvoided() error {
	red := t.progress.Red
	if red == nil && t.plan.Own.Command == "" {
		return nil
	}
	merges, err := t.job.Merges()
	switch {
	case err != nil || len(merges) > 0:
		return err
	case red == nil:
		return t.job.NoteOwnCheck(t.ctx)
	}
	if fails, err := t.job.FailsAlone(t.ctx, red); err != nil || !fails {
		return err
	}
	return red.Explain("%s. The worker then undid its work, and it fails without that too; resume the run to go on")
}

func (t tenancy) giveUp(fault *merge.Fault) error {
	tries := fmt.Sprintf("%d repairs", t.progress.Repairs)
	if t.progress.Repairs == 1 {
		tries = "1 repair"
	}
	alone := ""
	if fault.Code != run.MergeConflict {
		fails, err := t.job.FailsAlone(t.ctx, fault)
		switch {
		case err != nil:
			return err
		case !fails:
			alone = "; it passes without this work"
		case t.plan.Setup == "":
			alone = "; it also fails without this work, so if it passes in your checkout, set `setup` or `copy` in " + config.ProjectFile
		default:
			alone = "; it also fails without this work"
		}
	}
	return fault.Explain("%s, after %s%s. The work is kept on the branch %s; resume the run to go on in the same worktree",
		tries, alone, t.job.Branch())
}
