package engine

import (
	"troupe/internal/render"
	"troupe/internal/run"
)

// hold deals with work that passes only with its edits to the tests. It goes back once, and then ends as troupe's question.
func (d *driver) hold(fault *run.Fault, report string) run.Event {
	if !d.progress.Warned {
		d.progress.Warned = true
		d.noteFailure(fault)
		d.Activity("sent back: " + fault.Cause())
		return d.sendBack(weakenedMessage(fault))
	}
	if !d.inbox.SealIfRead() {
		return d.sendBack(notMergedYet)
	}
	const mostOfReport = 2000
	question := fault.Explain("[troupe] The work is held, as %[2]s%[1]s. "+
		"Accept it if those changes are right, or answer with what the worker should do", fault.WhyHeld()).Message
	question += "\nThe worker's report:" + render.Quote("\n"+render.Abridge(report, mostOfReport, "…"))
	d.outcome.Status, d.outcome.Held, d.outcome.Question = run.NeedInput, true, question
	return ""
}
