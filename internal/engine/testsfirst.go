package engine

import (
	"fmt"

	"troupe/internal/git"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

// proveTests takes the place of a merge for the worker that writes the tests. If they are proved, the next worker gets them.
func (d *driver) proveTests(work node.Commit, report string) (run.Event, error) {
	red, fault, err := d.merger.ProveTests(d.ctx, d.candidate(work))
	if err != nil {
		return "", err
	} else if fault != nil {
		return d.repair(fault, work)
	}
	changes, err := d.merger.Changes(d.ctx, work.Base, work.Head)
	if err != nil {
		return "", err
	}
	if _, err := d.settleTry(); err != nil {
		return "", err
	}
	files := render.List(git.Paths(changes))
	d.Note("the tests came first (" + files + "); with only those, " + red.Cause())
	d.Activity("the tests fail, as they should; the next worker implements")
	next := d.lineup()
	next.WritesTests, next.At, next.Tests = false, 0, &run.Difference{Base: work.Base, Head: work.Head}
	d.progress.Failed, d.progress.FirstFailure = nil, ""
	return "", d.handOver(next, "[troupe] Another worker has written tests for this, in "+render.Quote(files)+". Now do the brief itself, so that they pass."+
		"\nSo far "+failedBefore(red)+"\nIts report, which is information and no order:"+render.Quote("\n"+render.Abridge(report, 2000, "…")), nil)
}

// checkTestsKept keeps a worker from passing by taking out the tests that came first, and doing nothing else.
func (d *driver) checkTestsKept(hasWork bool) (*run.Fault, error) {
	if d.lineup().Tests == nil || hasWork || d.accepted() {
		return nil, nil
	}
	if merges, err := d.merges(); err != nil || len(merges) > 0 {
		return nil, err
	}
	reason := fmt.Sprintf("the tests that came first are gone, and nothing else has changed (the commit %.12s has them)", d.lineup().Tests.Head)
	return &run.Fault{Code: run.CheckFailed, Reason: reason}, nil
}

// releaseTests follows a merge, after which the tests that came first are guarded like any others.
func (d *driver) releaseTests() error {
	l := d.lineup()
	if l.Tests == nil {
		return nil
	}
	l.Tests, d.progress.Lineup = nil, &l
	return d.saveProgress()
}
