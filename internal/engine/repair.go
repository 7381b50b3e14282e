package engine

import (
	"cmp"
	"fmt"
	"slices"

	"troupe/internal/config"
	"troupe/internal/node"
	"troupe/internal/run"
)

// repair sends work back with its fault, unless the worker is not to blame or is out of repairs.
func (d *driver) repair(fault *run.Fault, work node.Commit) (run.Event, error) {
	if fault.Blameless {
		return "", d.notToBlame(fault, work.Branch)
	}
	switch lost, err := d.lostRace(fault, work); {
	case err != nil:
		return "", err
	case lost:
	case d.progress.Repairs >= d.Merge.Repairs:
		return "", d.escalate(d.outOfRepairs(fault, work.Branch), "its repairs ran out: "+fault.Cause(), fault)
	default:
		d.progress.Repairs++
	}
	if fault.Code != run.MergeConflict && fault.Reason == "" {
		d.noteFailure(fault)
	}
	briefing, err := d.catchUp(fault)
	if err != nil {
		return "", err
	}
	d.Activity("sent back: " + fault.Cause())
	files, _, _ := d.workspace.Work(d.ctx) // the message can do without
	return d.sendBack(repairMessage(fault, briefing, d.Merge.Setup, files.LeftOut)), nil
}

// lostRace reports whether the last repair was right, and fails only with work that has merged since.
func (d *driver) lostRace(fault *run.Fault, work node.Commit) (bool, error) {
	switch {
	case d.progress.Repairs == 0 || fault.Unfinished || fault.Hook != "" || fault.Reason != "" || d.lineup().WritesTests:
		return false, nil
	case fault.Code == run.MergeConflict:
		return true, nil
	case fault.FailsWithout:
		return false, nil
	}
	return d.merger.PassesAlone(d.ctx, *d.Merge, work.Base, work.Head, fault)
}

// catchUp brings the integration branch into the worktree, for a conflict once it is this worker's turn at those files.
func (d *driver) catchUp(fault *run.Fault) (_ node.Briefing, err error) {
	if fault.Unfinished {
		return node.Briefing{Conflict: fault}, nil
	}
	if fault.Code == run.MergeConflict {
		d.endRepair()
		if d.repaired, err = d.merger.AwaitRepair(d.ctx, *d.Merge, fault.Paths); err != nil {
			return node.Briefing{}, err
		}
	}
	tip, err := d.merger.Tip(d.ctx, *d.Merge)
	if err != nil {
		return node.Briefing{}, err
	}
	return d.workspace.CatchUp(d.ctx, tip)
}

// endRepair lets the next worker repair its conflict in the same files.
func (d *driver) endRepair() {
	if d.repaired != nil {
		d.repaired()
		d.repaired = nil
	}
}

func (d *driver) noteFailure(fault *run.Fault) {
	d.progress.Failed, d.progress.FirstFailure = fault, cmp.Or(d.progress.FirstFailure, fault.Cause())
}

// checkNotAvoided keeps a worker from hiding a red check by doing no work, or by undoing all of it.
func (d *driver) checkNotAvoided() (*run.Fault, error) {
	failed := d.progress.Failed
	if failed == nil && d.Check == "" {
		return nil, nil
	}
	if merges, err := d.merges(); err != nil || len(merges) > 0 {
		return nil, err
	}
	if d.Check != "" {
		fault, err := d.merger.VerifyTip(d.ctx, *d.Merge, run.Check{Command: d.Check, Dir: d.Merge.Subdir})
		if fault != nil || err != nil || failed == nil {
			return fault, err
		}
	}
	if fault, err := d.merger.VerifyTip(d.ctx, *d.Merge, failed.Checks()...); err != nil || fault == nil {
		return nil, err
	}
	return nil, failed.Explain("%s. The worker then undid its work, and it fails without that too; resume the run to go on")
}

func (d *driver) notToBlame(fault *run.Fault, branch string) error {
	return fault.Explain("without this work %s, and with it in the same way, so no repair was spent on that%s. The work is kept on the branch %s; "+
		"mend the cause and run `troupe retry %s`, or if mending it is the task, resume the run with that command as its check",
		d.setupHint(fault), branch, run.ShortID(d.ID))
}

func (d *driver) outOfRepairs(fault *run.Fault, branch string) error {
	tries := fmt.Sprintf("%d repairs", d.progress.Repairs)
	if d.progress.Repairs == 1 {
		tries = "1 repair"
	}
	switch {
	case fault.Reason != "":
	case fault.FailsWithout && slices.Contains(d.OwnChecks(), fault.Command):
		tries += "; it also fails without this work"
	case fault.FailsWithout:
		tries += "; it also fails without this work" + d.setupHint(fault)
	case fault.Code != run.MergeConflict:
		tries += "; it passes without this work"
	}
	return fault.Explain("%s, after %s. The work is kept on the branch %s; resume the run to go on in the same worktree", tries, branch)
}

// setupHint is a guess, for a failure that has no remedy of its own.
func (d *driver) setupHint(fault *run.Fault) string {
	if d.Merge.Setup != "" || fault.Result.Hint != "" {
		return ""
	}
	return " (if it passes in your checkout, set `setup` or `copy` in " + config.ProjectFile + ")"
}
