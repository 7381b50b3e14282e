package local

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"

	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/home"
	"troupe/internal/node"
	"troupe/internal/panics"
	"troupe/internal/render"
	"troupe/internal/run"
)

// inPlace is the workspace of a run without a worktree. It keeps the user's files before a worker can touch them.
type inPlace struct {
	// Workspace is nil: the methods that it would supply are for a worktree.
	node.Workspace
	*runNode
	attempt run.Attempt
	report  node.Reporter

	// before may be called again, and then waits for the first call. It returns the files that it left out.
	before func() ([]string, error)
	cancel func()
	taking sync.WaitGroup
	// begun is set once the snapshot has started, and used once a tool call has been let through.
	begun, used bool
}

func (n *runNode) newInPlace(a run.Attempt, report node.Reporter) *inPlace {
	ctx, cancel := context.WithCancel(n.Context)
	w := &inPlace{runNode: n, attempt: a, report: report}
	w.before = sync.OnceValues(func() (omitted []string, _ error) {
		err := panics.Catch(func() error {
			s, err := n.snapshots(n.run)
			if err == nil {
				omitted, err = s.before(ctx)
			}
			return err
		})
		return omitted, cmp.Or(ctx.Err(), err)
	})
	w.cancel = func() {
		cancel()
		w.taking.Wait()
	}
	n.onFence(a, w.cancel)
	return w
}

func (w *inPlace) Open(ctx context.Context, spec node.SessionSpec) (node.Session, error) {
	if w.run.Kind == run.KindLead { // it changes no file until it has been decided that it works solo
		return w.open(ctx, w.attempt, w.place(w.run.Dir), spec, nil)
	}
	return w.open(ctx, w.attempt, w.place(w.run.Dir), spec, func(e dsh.Event) {
		switch {
		case e.Kind == dsh.EventRequest && !w.begun: // the snapshot is taken while the model writes its first reply
			w.begun = true
			w.taking.Go(func() { _, _ = w.before() }) // a tool call finds the error
		case e.Kind == dsh.EventHold:
			w.used = true
			w.taking.Go(func() {
				if _, err := w.before(); err == nil {
					e.Reply(nil, nil)
				} else if !errors.Is(err, context.Canceled) { // otherwise the attempt is over, and the next takes it
					spec.Abort(run.Errorf(run.SetupFailed,
						"your files could not be snapshotted, so the worker was stopped before it changed any (%v); fix that, and resume the run", err))
				}
			})
		}
	})
}

func (w *inPlace) Work(ctx context.Context) (work run.Work, changed []string, _ error) {
	w.cancel()
	if !w.used && w.attempt.Number == 1 && w.run.Previous == "" && w.run.Kind != run.KindLead {
		return work, nil, nil
	}
	s, err := w.snapshots(w.run)
	var changes []git.Change
	if err == nil {
		changes, err = s.after(ctx)
	}
	if err != nil {
		w.report.Note("what the run changed could not be listed: " + err.Error())
	}
	if len(changes) > 0 {
		changed = git.Paths(changes)
		work.Changed = run.FilesOf(changed)
		work.SetDeleted(git.Deletions(changes))
	}
	if w.used {
		if omitted, _ := w.before(); len(omitted) > 0 {
			w.report.Note("too large or unreadable for the snapshot of your files: " + render.List(omitted))
		}
	}
	return work, changed, nil
}

// Snapshot keeps the user's files as they are, for a Lead. It returns a command that brings one back, and those that it left out.
func (e *Environment) Snapshot(ctx context.Context, r run.Run) (restore string, omitted []string, _ error) {
	s, err := e.snapshots(r)
	if err != nil {
		return "", nil, err
	}
	if _, err = s.before(ctx); err != nil {
		return "", nil, err
	}
	// A Lead can be decided solo again after a reset, when the files are no longer those of before.
	now, err := s.take(ctx, false)
	if err == nil {
		err = s.archive.Mark(s.this+"solo-"+now.Tree, now.Tree)
	}
	return s.restoreCommand(now.Tree), now.Skipped, err
}

// CheckInPlace runs the project's check and a Lead's on the user's own files. The fault is nil if they pass.
func (e *Environment) CheckInPlace(ctx context.Context, r run.Run, report node.Reporter) (*run.Fault, error) {
	root := home.Project(r.Dir)
	subdir, err := filepath.Rel(root, r.Dir)
	if err != nil {
		return nil, err
	} else if subdir == "." {
		subdir = ""
	}
	checks := []run.Check{{Command: e.cfg.Check}, {Command: r.TeamCheck, Dir: subdir}}
	if e.cfg.Check != "" && e.untouched(ctx, r) {
		checks = checks[1:]
	}
	for _, check := range run.UniqueChecks(checks) {
		report.Activity("checking: " + check.Command)
		fault, err := e.command(ctx, e.place(filepath.Join(root, check.Dir)), 0, run.CheckFailed, check, e.cfg.CommandLimit)
		if fault != nil || err != nil {
			return fault, err
		}
	}
	return nil, nil
}

// untouched reports whether a Lead is known to have changed no file, and so to have broken nothing.
// One that was resumed may have done so in an earlier run.
func (e *Environment) untouched(ctx context.Context, r run.Run) bool {
	s, err := e.snapshots(r)
	if err != nil || r.Previous != "" {
		return false
	}
	if before, err := s.start(); err != nil || before == "" {
		return false
	}
	changed, err := s.after(ctx)
	return err == nil && len(changed) == 0
}
