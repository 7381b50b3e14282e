package engine

import (
	"troupe/internal/render"
	"troupe/internal/run"
)

// hold deals with work that passes only with its edits to the tests. It goes back once, and then ends as troupe's question.
func (d *driver) hold(fault *run.Fault, report string) run.Event {
	if !d.progress.Warned {
		d.progress.Warned = true
		d.progress.EarlierRepairs++ // it counts as one, and uses none
		d.noteFailure(fault)
		d.Activity("sent back: " + fault.Cause())
		return d.sendBack(weakenedMessage(fault))
	}
	question := fault.Explain("[troupe] The work is held, as %[2]s%[1]s. "+
		"Accept it if those changes are right, or answer with what the worker should do", fault.WhyHeld())
	return d.askDirector(question.Message, report)
}

// askDirector ends the run with its work held, unless the worker has a message to read first.
func (d *driver) askDirector(question, report string) run.Event {
	if !d.inbox.SealIfRead() {
		return d.sendBack(notMergedYet)
	}
	const mostOfReport = 2000
	question += "\nThe worker's report:" + render.Quote("\n"+render.Abridge(report, mostOfReport, "…"))
	d.outcome.Status, d.outcome.Held, d.outcome.Question = run.NeedInput, true, question
	return ""
}

// accepted covers the work as it was held, and not what a repair makes of it.
func (d *driver) accepted() bool { return d.Accepts && d.progress.Turn == 0 }
