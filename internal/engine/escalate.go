package engine

import (
	"cmp"
	"fmt"
	"strings"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

// escalateAfter follows a conversation that has failed. Only a worker's own failure is one that another model can cure.
func (d *driver) escalateAfter(err error) error {
	if !run.HasCode(err, run.GaveUp) && !run.HasCode(err, run.Stuck) {
		return err
	}
	left := d.left()
	if d.Timeout == 0 { // the next model has a deadline of its own
		left.TimeLimit = 0
	}
	if d.lineup().CanEscalate() && left.IsLittle() {
		return fmt.Errorf("%w; it did not escalate, with so little left of its budget or its timeout", err)
	}
	why := err.Error()
	if remedy := strings.LastIndex(why, "; "); remedy > 0 {
		why = why[:remedy]
	}
	return d.escalate(err, why, nil)
}

// escalate gives the work to the next model, or returns the ending if there is none. fault is the one that the repairs ran out on.
func (d *driver) escalate(ending error, why string, fault *run.Fault) error {
	next := d.lineup()
	if !next.CanEscalate() || d.ctx.Err() != nil {
		return ending
	} else if err := d.checkBudgets(); err != nil {
		return fmt.Errorf("%w; it did not escalate, as %s", ending, err.Error())
	}
	next.At++
	var work node.Commit
	var ref, handOff string
	var reset *run.Difference
	var err error
	if d.Merge != nil {
		if work, ref, err = d.keepTry(); err != nil {
			return err
		}
	}
	if next.Repeats(next.At) {
		handOff = cleanTryMessage
		reset, err = d.cleanFiles(next.Tests)
	} else {
		handOff, err = d.takeOverMessage(why, fault, work)
	}
	if err != nil {
		return err
	}
	try, err := d.settleTry()
	if err != nil {
		return err
	}
	try.Ending, try.Ref = render.Excerpt(why, 300), ref
	d.Activity(fmt.Sprintf("escalating to %s, as %s", next.Models[next.At], try.Ending))
	return d.handOver(next, handOff, reset)
}

// keepTry commits the files of a try that is being left, and gives them a ref if it has changed any.
func (d *driver) keepTry() (work node.Commit, ref string, err error) {
	if work, err = d.commit("unfinished, as another model takes over", nil); err != nil || work.Base == work.Head {
		return work, "", err
	}
	ref = merge.KeptRef("tries", d.Name(), work.Head)
	return work, ref, d.merger.SetRef(d.ctx, ref, work.Head)
}

// cleanFiles are what an independent try starts from.
func (d *driver) cleanFiles(tests *run.Difference) (*run.Difference, error) {
	d.endRepair()
	if tests != nil {
		return tests, nil
	}
	tip, err := d.merger.Tip(d.ctx, *d.Merge)
	return &run.Difference{Base: tip, Head: tip}, err
}

const cleanTryMessage = "[troupe] An earlier try at this failed. Yours is independent, and starts from clean files."

// takeOverMessage has the facts of the earlier try and none of its reasoning, which would lead the next model the same way.
func (d *driver) takeOverMessage(why string, fault *run.Fault, work node.Commit) (string, error) {
	text := "[troupe] You take over from another model, which failed at this: " + render.Quote(render.Abridge(why, 2000, "…")) +
		"\nIts commands were stopped, and its files are as it left them. Keep only what you find to be right."
	if d.Merge == nil {
		return text + " In a repository, `git status` and `git diff` show them, along with the user's own changes.", nil
	}
	changes, err := d.merger.Changes(d.ctx, work.Base, work.Head)
	if err != nil {
		return "", err
	}
	briefing := node.Briefing{Base: work.Base, Conflict: work.Conflict}
	if fault != nil && fault.Reason == "" {
		if briefing, err = d.catchUp(fault); err != nil {
			return "", err
		}
	}
	if len(changes) > 0 {
		text += fmt.Sprintf("\nChanged so far: %s; `git diff %.12s` shows how.", render.Quote(render.List(git.Paths(changes))), cmp.Or(briefing.Base, work.Base))
	}
	if briefing.Conflict != nil {
		text += "\n" + resolve(briefing)
	}
	if red := cmp.Or(fault, d.progress.Failed); red != nil && red.Code != run.MergeConflict {
		text += "\nWhen it was last checked, " + failedBefore(red)
	}
	if review := d.progress.Review; review != nil && review.Objections != "" {
		text += "\n" + objected(review.Objections)
	}
	return text, nil
}
