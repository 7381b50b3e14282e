package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"troupe/internal/agent"
	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// A review is of one commit. Whatever the author makes of it afterwards needs another.

// maxReviewedDiff is how much of a diff a reviewer is handed. It can read the rest.
const maxReviewedDiff = 64 << 10

func (d *driver) reviewing() bool { return d.progress.Review != nil && d.progress.Review.Pending }

// verdictOn is the review of a commit, if it has had one.
func (d *driver) verdictOn(work node.Commit) *store.Review {
	if review := d.progress.Review; review != nil && review.Head == work.Head {
		return review
	}
	return nil
}

// needsReview reports whether work may not merge as it is. Accepting covers only what the work was held for.
func (d *driver) needsReview(work node.Commit) bool {
	if last := d.progress.Review; !d.lineup().Reviews() || d.accepted() && last != nil && last.Held {
		return false
	}
	review := d.verdictOn(work)
	return review == nil || !review.Approved
}

// requestReview sends work that has passed its checks to a reviewer.
func (d *driver) requestReview(work node.Commit) (run.Event, error) {
	if _, err := d.settleTry(); err != nil {
		return "", err
	}
	last := cmp.Or(d.progress.Review, &store.Review{})
	d.progress.Review = &store.Review{Base: work.Base, Head: work.Head, Pending: true, Earlier: cmp.Or(last.Objections, last.Earlier)}
	d.progress.Review.Worked = d.env.Config().Deadline - d.allowance.Left()
	d.addTry()
	d.Activity(fmt.Sprintf("the checks pass; %s reviews", d.model()))
	d.progress.Opening = "[troupe] Review a change."
	return run.EventSendBack, nil
}

// review is PhaseWorking for a reviewer. A provider's failure or a limit ends the run, whose retry asks again.
func (d *driver) review() (run.Event, error) {
	review := d.progress.Review
	reviewer := &agent.Reviewer{Save: func(objections string) error {
		review.Objections = d.env.Redact(objections)
		return d.saveProgress()
	}}
	var err error
	if review.Objections == "" {
		err = d.followReviewer(reviewer)
	}
	if errors.Is(err, dsh.ErrHostLost) || node.IsCutOff(err) || errors.Is(err, api.ErrStopping) {
		return "", err
	}
	changed, resetErr := d.takeBack(*review)
	if _, full := errors.AsType[*agent.ContextFullError](err); resetErr != nil || err != nil && !full && !run.HasCode(err, run.Stuck) {
		return "", cmp.Or(err, resetErr)
	}
	if changed {
		if _, err := d.workspace.Prepare(d.ctx, "", d.slot()); err != nil {
			return "", err
		}
	}
	return run.EventSubmit, d.endReview(err == nil && reviewer.Approves())
}

func (d *driver) followReviewer(reviewer *agent.Reviewer) (err error) {
	brief, err := d.reviewBrief(*d.progress.Review)
	if err != nil {
		return err
	}
	defer d.runClock()()
	name := fmt.Sprintf("review-%s-%d", run.ShortID(d.ID), len(d.progress.Tries))
	session, err := d.workspace.Open(d.ctx, d.sessionSpec(node.SessionSpec{Aside: name}, reviewer))
	if err != nil {
		return cmp.Or(context.Cause(d.ctx), err)
	}
	c := d.conversation(session, reviewer)
	c.Inbox, c.Reviewer = new(agent.Inbox), reviewer // steers wait for the author
	c.SaveEnding, c.SaveDenied = func(*run.Error) error { return nil }, func(string) error { return nil }
	defer func() {
		if stray := c.Close(); stray != nil && err == nil {
			err = run.Errorf(run.Internal, "the reviewer's processes could not all be stopped: %v; retry the run", stray)
		}
	}()
	_, err = c.Follow(d.ctx, agent.Message{ID: name, Text: brief})
	return err
}

// takeBack undoes anything that the reviewer has written, as it can with `sandbox: off`.
func (d *driver) takeBack(review store.Review) (changed bool, _ error) {
	work, err := d.commit("a reviewer's changes", nil)
	if err != nil || work.Head == review.Head {
		return false, err
	}
	d.Note("the files changed during the review, and were put back; `git show " + work.Head + "` has the change")
	return true, d.workspace.Reset(d.engine.ctx, review.Base, review.Head)
}

func (d *driver) endReview(approved bool) error {
	try, err := d.settleTry()
	if err != nil {
		return err
	}
	review := d.progress.Review
	review.Pending, review.Approved = false, approved
	switch try.Ending = "gave no verdict"; {
	case review.Approved:
		try.Ending = "approved"
	case review.Objections != "":
		try.Ending = fmt.Sprintf("objected: %q", render.Excerpt(review.Objections, 200))
	}
	d.Activity("the reviewer " + try.Ending)
	d.noteModel()
	d.setWorked(review.Worked)
	return nil
}

// reviewBrief has all that the director has said, and the diff. Of the author's words it has only the questions that were answered.
func (d *driver) reviewBrief(review store.Review) (string, error) {
	runs, err := d.engine.Store.Dialogue(d.Run)
	if err != nil {
		return "", run.AsError(err, run.Internal)
	}
	var said []string
	for _, r := range runs {
		if r.Retry == run.RetryGoOn || r.Retry == run.RetryCheck { // troupe's own words come first
			_, r.Task, _ = strings.Cut(r.Task, "\n\n")
		}
		said = append(said, r.Task)
		for _, steer := range r.Steers {
			said = append(said, steer.Text)
		}
		switch {
		case r.Result != "":
			said = append(said, "(that much was done before, and is not in this diff)")
		case r.Question != "" && !r.Held:
			said = append(said, "(asked by the author: "+render.Excerpt(r.Question, 500)+")")
		case r.Held:
			said = append(said, "(troupe held the work, and asked the director)")
		}
	}
	if merges, err := d.merges(); err != nil {
		return "", err
	} else if len(merges) > 0 {
		said = append(said, "(the work from before the last messages is merged, and is not in this diff)")
	}
	diff, whole, err := d.workspace.Diff(d.ctx, review.Base, review.Head, maxReviewedDiff)
	if err != nil {
		return "", err
	}
	text := "[troupe] Review a change. The director's brief and later messages to its author, oldest first:" + render.Quote("\n"+strings.Join(said, "\n\n"))
	if review.Earlier != "" {
		text += "\n\nAn earlier version was sent back with these objections; see whether they still hold:" + render.Quote("\n"+review.Earlier)
	}
	text += fmt.Sprintf("\n\nThe change, as `git diff %.12s` shows it:", review.Base) + render.Quote("\n"+diff)
	if !whole {
		text += "\nThat is only its start. Read the rest with git before you decide."
	}
	return text, nil
}

// followReview deals with work that has not been approved. The author hears each objection once, while it has a repair left.
func (d *driver) followReview(review *store.Review, report string) (run.Event, error) {
	d.endRepair()
	if review.Objections != "" && !review.Heard && d.progress.Repairs < d.Merge.Repairs {
		review.Heard = true
		d.progress.Repairs++
		d.Activity("sent back with the reviewer's objections")
		return d.sendBack("[troupe] Your work passes its checks, and is not merged. " + objected(review.Objections) +
			"\nMend what it is right about. If it is wrong, change nothing and say why in your report: the director then decides."), nil
	}
	question := "[troupe] The work is held, as it passed its checks and its reviewer gave no verdict. " +
		"Accept it if you find it right, or answer with what the worker should do, which has it reviewed again"
	if review.Objections != "" {
		question = "[troupe] The work is held, as it passed its checks and its reviewer objects. " +
			"Accept it if the reviewer is wrong, or answer with what the worker should do\nThe objections:" + render.Quote("\n"+review.Objections)
	}
	event := d.askDirector(question, report)
	review.Held = event == ""
	return event, d.saveProgress()
}

// checkObjectionsMet keeps a worker from meeting objections by undoing all of its work.
func (d *driver) checkObjectionsMet(hasWork bool) error {
	if review := d.progress.Review; hasWork || review == nil || review.Objections == "" || d.accepted() {
		return nil
	}
	const why = "the worker undid its work when the reviewer objected"
	return d.escalate(run.Errorf(run.GaveUp, "%s; resume the run with what it lacks, or change the brief. The objections:%s",
		why, render.Quote("\n"+d.progress.Review.Objections)), why, nil)
}

func objected(objections string) string {
	return "A reviewer, who saw the brief and the change, objects:" + render.Quote("\n"+objections)
}
