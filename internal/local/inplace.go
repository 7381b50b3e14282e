package local

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/home"
	"troupe/internal/lazy"
	"troupe/internal/node"
	"troupe/internal/panics"
	"troupe/internal/quarantine"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/undo"
)

// inPlace is the workspace of a run without a worktree. It keeps the user's files before a worker can touch them.
type inPlace struct {
	// Workspace is nil: the methods that it would supply are for a worktree.
	node.Workspace
	*runNode
	attempt run.Attempt
	report  node.Reporter

	// before may be called again, and then waits for the first call.
	before func() error
	calls  *callWatch
	cancel func()
	taking sync.WaitGroup
	// begun is set once the snapshot has started, and used once a tool call has been let through.
	begun, used bool
	// running counts the tool calls that have no result yet.
	running int
}

func (n *runNode) newInPlace(a run.Attempt, report node.Reporter) *inPlace {
	ctx, cancel := context.WithCancel(n.Context)
	w := &inPlace{runNode: n, attempt: a, report: report, calls: n.newCallWatch(n.run, report)}
	w.before = sync.OnceValue(func() error {
		if n.run.Kind == run.KindLead { // it changes no file until it has been decided that it works solo
			return nil
		}
		err := panics.Catch(func() error {
			s, err := w.calls.snapshots()
			if err == nil {
				err = s.before(ctx)
			}
			return err
		})
		return cmp.Or(ctx.Err(), err)
	})
	w.cancel = func() {
		cancel()
		w.taking.Wait()
		w.calls.end()
	}
	n.onFence(a, w.cancel)
	return w
}

func (w *inPlace) Open(ctx context.Context, spec node.SessionSpec) (opened node.Session, err error) {
	opened, err = w.open(ctx, w.run, w.place(w.run.Dir), spec, func(cleanup func()) { w.onFence(w.attempt, cleanup) }, func(e dsh.Event) {
		switch {
		case e.Kind == dsh.EventRequest && !w.begun: // the snapshot is taken while the model writes its first reply
			w.begun = true
			w.taking.Go(func() { _ = w.before() }) // a tool call finds the error
		case e.Kind == dsh.EventCall:
			w.running++
		case e.Kind == dsh.EventHold:
			w.used = true
			w.taking.Go(func() { w.letThrough(e, spec.Abort) })
		case e.Kind == dsh.EventResult || e.Kind == dsh.EventIdle:
			if w.running = max(0, w.running-1); w.running == 0 || e.Kind == dsh.EventIdle {
				w.running = 0
				w.calls.pause(opened.(*session))
			}
		}
	})
	return opened, err
}

// letThrough lets a tool call begin, once what it does can be taken back.
func (w *inPlace) letThrough(hold dsh.Event, abort func(error)) {
	err := w.before()
	if err == nil && mayWrite(hold.Tool) {
		err = panics.Catch(w.calls.begin)
	}
	if err == nil {
		hold.Reply(nil, nil)
	} else if !errors.Is(err, context.Canceled) { // otherwise the attempt is over, and the next takes it
		abort(run.Errorf(run.SetupFailed,
			"your files could not be snapshotted, so the worker was stopped before it changed any (%v); fix that, and retry the run", err))
	}
}

func (w *inPlace) Work(ctx context.Context) (work run.Work, changed []string, _ error) {
	w.cancel()
	if !w.used && w.attempt.Number == 1 && w.run.Previous == "" && w.run.Kind != run.KindLead {
		return work, nil, nil
	}
	s, err := w.calls.snapshots()
	if err != nil {
		w.report.Note("what the run changed could not be listed: " + err.Error())
		return work, nil, nil
	}
	states, changes, err := s.after(ctx, w.calls)
	if err == nil && states.After != nil && states.Changed(ctx, config.ProjectFile) && !w.isConfirmed(config.ProjectFile) && w.setAside(ctx, s, states) {
		states, changes, err = s.after(ctx, w.calls)
	}
	if err == nil && states.After != nil && len(s.calls().Spans()) > 0 {
		work.InPlace, err = states.Report(ctx)
	}
	if err != nil {
		w.report.Note("what the run changed could not be listed: " + err.Error())
	}
	if len(changes) > 0 {
		changed = git.Paths(changes)
		work.Changed = run.FilesOf(changed)
		work.SetDeleted(git.Deletions(changes))
		if hooks := quarantine.Hooks(s.root, changed); len(hooks) > 0 {
			w.report.Note("your git will run " + render.List(hooks) + ", which changed during the run; read that before you use git there")
		}
	}
	noteUnswept(w.report, quarantine.Failure(s.aside()))
	if states.After != nil {
		noteUnsure(w.report, states.After.Unsure)
	}
	if names := quarantine.Names(s.aside()); len(names) > 0 {
		for i := range names {
			names[i] = urlUser().ReplaceAllString(w.Redact(names[i]), "://")
		}
		work.InPlace.SetAside, work.InPlace.SetAsideIn = run.FilesOf(names), s.aside()
	}
	command := "troupe undo " + run.ShortID(w.run.ID)
	if work.InPlace.CanUndo() {
		work.InPlace.Undo = command
	}
	if states.After != nil && states.Changed(ctx, config.ProjectFile) {
		w.report.Note("the run changed " + config.ProjectFile + ", which decides how later work is checked; read it, or take the run back with `" + command + "`")
	}
	if states.Before != nil {
		if omitted := states.Before.Omitted(s.root); len(omitted) > 0 {
			w.report.Note("too large or unreadable for the snapshot of your files: " + render.List(omitted))
		}
	}
	return work, changed, nil
}

// isConfirmed reports whether one of the worker's briefs or answers confirms a file. To name it is not enough: that may be to forbid it.
func (w *inPlace) isConfirmed(file string) bool {
	isFile := func(path string) bool { return filepath.Clean(path) == file }
	for r, err := w.run, error(nil); err == nil; r, err = w.Store.Run(r.Previous) {
		if task, _ := w.Store.Task(r.ID); slices.ContainsFunc(run.Confirmed(task), isFile) { // one that cannot be read confirms nothing
			return true
		}
	}
	return false
}

// setAside takes back the run's change to the project's settings, with which a worker could lift the checks of all later work.
// If that fails, the outcome tells of the change.
func (w *inPlace) setAside(ctx context.Context, s snapshots, states undo.Run) bool {
	done := quarantine.Keep(s.aside(), filepath.Join(s.root, config.ProjectFile)) == nil &&
		states.UndoFile(ctx, config.ProjectFile, s.file(s.this, "before-the-run")) == nil
	if done {
		w.report.Note("a worker's change to " + config.ProjectFile + " stays only if its brief has the line `" + run.ConfirmWord + " " + config.ProjectFile + "`")
	}
	return done
}

// urlUser matches the login in a URL, which the name of a setting can have.
var urlUser = lazy.Regexp(`://[^/@]*@`)

// Snapshot keeps the user's files as they are, for a Lead. It returns a command that brings one back, and those that it left out.
func (e *Environment) Snapshot(ctx context.Context, r run.Run) (restore string, omitted []string, _ error) {
	s, err := e.snapshots(r)
	if err == nil {
		err = s.before(ctx)
	}
	if err != nil {
		return "", nil, err
	}
	// A Lead can be decided solo again after a reset, when the files are no longer those of before.
	start, err := s.start()
	if err != nil {
		return "", nil, err
	}
	now, err := s.take(ctx, start)
	if err != nil {
		return "", nil, err
	}
	return s.restoreCommand(now.Tree), now.Omitted(s.root), s.archive.Mark(s.this+"solo-"+now.Tree, now.Tree)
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
	if checks = run.UniqueChecks(checks); len(checks) == 0 {
		return nil, nil
	}
	calls := e.newCallWatch(r, report)
	defer calls.end()
	for _, check := range checks {
		if err := calls.begin(); err != nil { // a check runs what the Lead wrote
			return nil, err
		}
		report.Activity("checking: " + check.Command)
		fault, err := e.command(ctx, e.place(filepath.Join(root, check.Dir)), 0, run.CheckFailed, check, e.cfg.CommandLimit)
		if fault != nil || err != nil {
			return fault, err
		}
	}
	e.noteTestEdits(ctx, r, checks, report)
	return nil, nil
}

// untouched reports whether a Lead is known to have changed no file, and so to have broken nothing.
// One that was resumed may have done so in an earlier run.
func (e *Environment) untouched(ctx context.Context, r run.Run) bool {
	s, err := e.snapshots(r)
	if err != nil || r.Previous != "" {
		return false
	}
	start, err := s.start()
	if err != nil || start == nil {
		return false
	}
	now, err := s.take(ctx, start)
	return err == nil && now.Tree == start.Tree
}
