package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"troupe/internal/run"
	"troupe/internal/store"
)

// A retry is a resume whose text, options and first phase follow from where the run before it stopped.

// RetryOf is the spawn that picks up where a worker's newest run stopped. Its After has ids, and Dependencies is yet to be filled in.
func (e *Engine) RetryOf(ctx context.Context, from Origin, failed run.Run) (Spawn, error) {
	s := Spawn{Origin: from, Kind: failed.Kind, Previous: &failed}
	if s.Options = failed.Options; failed.DefaultModel {
		s.ModelSpec = ""
	}
	progress, progressErr := e.progressOf(failed.ID)
	task, taskErr := e.Store.Task(failed.ID)
	unread, steersErr := e.Store.UnreadSteers(failed.ID)
	ending, err := e.Store.Envelope(failed.ID)
	if errors.Is(err, store.ErrNotFound) { // it is interrupted
		err = nil
	}
	if err := cmp.Or(progressErr, taskErr, steersErr, err); err != nil {
		return s, err
	}
	// Work that has lost what it stood on must be gone over by its worker.
	baseless := ending.Error != nil && ending.Error.Code == run.DependencyFailed
	submitted := len(progress.Answers) > progress.Turn && (ending.Changed == nil || ending.Changed.Count > 0)
	switch {
	case len(progress.Answers) == 0 && !e.hasReadBrief(failed):
		s.Retry, s.Task = run.RetryBrief, task
	case submitted && !baseless && len(unread) == 0 && e.hasWorktree(ctx, from, failed):
		s.Retry, s.Task = run.RetryCheck, checkedAgain
	default:
		s.Retry, s.Task = run.RetryGoOn, goOnMessage(ending.Error)
	}
	if s.Retry != run.RetryBrief {
		for _, path := range run.Confirmed(task) {
			s.Task += "\n" + run.ConfirmWord + " " + path
		}
		if !baseless {
			s.After = nil
		}
	}
	if s.Retry == run.RetryBrief && failed.Retry == run.RetryGoOn { // its task was itself to go on
		s.Retry = run.RetryGoOn
	}
	for _, steer := range unread {
		s.Task += "\n\n[troupe] The director also sent this:\n" + steer.Text
	}
	return s, nil
}

// checkedAgain is for the transcript, and for a worker that is later sent back.
const checkedAgain = "[troupe] Your work is being checked again."

func goOnMessage(ending *run.Error) string {
	why := "an interruption"
	if ending != nil {
		why = "`" + string(ending.Code) + "`"
	}
	return fmt.Sprintf("[troupe] Your last run ended with %s, and its commands were stopped. The director asks you to try again: "+
		"check what state your last action left, go on with the brief, and finish with your whole report.", why)
}

// hasReadBrief errs towards no: a brief that is given twice costs little, and one that is never given is lost.
func (e *Engine) hasReadBrief(r run.Run) bool {
	if !r.HasSession || r.Usage != (run.Usage{}) {
		return r.HasSession
	}
	// A session exists from its first message on.
	if r.Previous == "" {
		return r.Session == sessionOf(r.ID)
	}
	before, err := e.Store.Run(r.Previous)
	return err == nil && !before.HasSession
}

// hasWorktree reports whether a run's work is still where the run left it.
func (e *Engine) hasWorktree(ctx context.Context, from Origin, r run.Run) bool {
	record, recordErr := e.Store.Worktree(r.Worker)
	last, mergeErr := e.Store.LastMerge(r.Worker)
	var dirErr error
	if record.Machine == "" {
		_, dirErr = os.Stat(record.Dir)
	}
	env, _ := e.Environment(from.Caller, r.Project) // git needs no settings
	checkout, err := env.Checkout(ctx)
	if cmp.Or(recordErr, mergeErr, dirErr, err) != nil || !record.Made || last.State == store.Dropped && last.Run == r.ID {
		return false
	}
	head, checkedOutIn, err := checkout.Inspect(ctx, record.Branch)
	return err == nil && (checkedOutIn == record.Dir || record.Machine != "" && head != "")
}

// replaceSession has a retry, or a run on another machine, go on in a fresh session if its own cannot be opened. A resume only reports that.
func (d *driver) replaceSession(err error) error {
	if d.Retry == "" && d.Machine == "" || d.progress.FreshSessions > 0 || !run.HasCode(err, run.ResumeNotFound) && !run.HasCode(err, run.ResumeCorrupt) {
		return err
	}
	return d.leaveSession("its session is missing or cannot be read")
}

// progressOf is how far a run's worker had got. A run that began at merging and went no further has stored nothing of its own.
func (e *Engine) progressOf(id string) (store.Progress, error) {
	for {
		r, runErr := e.Store.Run(id)
		progress, err := e.Store.Progress(id)
		if err := cmp.Or(runErr, err); err != nil || progress.Prepared || !r.Resubmits() {
			return progress, err
		}
		id = r.Previous
	}
}

// takeOverWork gives a run that begins at merging the report of the one that did the work, and what that was sent back for.
func (d *driver) takeOverWork() error {
	if !d.Resubmits() || d.progress.Prepared {
		return nil
	}
	before, err := d.engine.progressOf(d.Previous)
	d.progress.Prepared, d.progress.Warned = true, before.Warned
	d.progress.Answers = []string{reportOf(before)}
	if review := before.Review; review != nil && (!review.Pending || review.Objections != "") {
		review.Pending, d.progress.Review = false, review
	}
	if !d.Accepts {
		d.progress.Failed, d.progress.FirstFailure = before.Failed, before.FirstFailure
	}
	return err
}
