package local

import (
	"context"
	"strings"

	"troupe/internal/api"
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/undo"
)

func undoLock(root string) string { return "undo " + root }

// Undo takes back a run that had no worktree, or with redo takes back that. To repeat it is harmless, and finishes one that was cut short.
func (e *Environment) Undo(ctx context.Context, r run.Run, redo bool) (done api.Undone, _ error) {
	name, id := r.Name(), run.ShortID(r.ID)
	switch {
	case !r.Kind.HasModel():
		return done, run.Errorf(run.InvalidRequest, "%s is a %s, and `troupe undo` takes only a run without a worktree; use git to revert what has landed", id, r.Kind)
	case r.Worktree != "":
		return done, run.Errorf(run.InvalidRequest,
			"%s worked in a worktree, and not in your files; `troupe drop %s` takes its unlanded work out, and `git revert` what has landed", name, id)
	}
	s, err := e.snapshots(r)
	if err != nil {
		return done, err
	}
	release, err := e.locks.take(ctx, undoLock(s.root))
	if err != nil {
		return done, err
	}
	defer release()
	if err := e.checkQuiet(s.root); err != nil {
		return done, err
	}
	states, err := s.states(ctx, r)
	if err != nil || states.After == nil {
		return api.Undone{Run: id, Redo: redo}, err
	}
	spare := s.file(s.this, "before-the-run")
	if redo {
		states, spare = undo.Run{Git: s.git, Dir: s.dir, Root: s.root, Before: states.After, After: states.Before}, s.file(s.this, "after-the-run")
	}
	// Half an undo is of use to nobody, so it goes on if the caller leaves.
	result, err := states.Undo(e.Context, spare)
	done = api.Undone{
		Run: id, Redo: redo, Restored: result.Restored, Removed: result.Removed, Spared: result.Spared, Lost: result.Lost, Failed: result.Failed,
		FilesOnly: states.Before.Format == "",
	}
	if result.Copied {
		done.Copies = spare
	}
	return done, err
}

// checkQuiet refuses while a run may be writing in a directory.
func (e *Environment) checkQuiet(root string) error {
	live, err := e.Store.Live()
	for _, r := range live {
		id := run.ShortID(r.ID)
		switch {
		case r.Kind == run.KindLand && r.Project == root:
			return run.Errorf(run.InvalidRequest, "a landing is under way in %s, so nothing was undone; `troupe wait %s` waits for it", root, id)
		case r.Kind.HasModel() && r.Worktree == "" && (home.Contains(root, r.Dir) || home.Contains(r.Dir, root)):
			return run.Errorf(run.InvalidRequest, "%s is still at work in %s, so nothing was undone; `troupe wait %s` waits for it, and `troupe kill %[3]s` stops it",
				r.Name(), r.Dir, id)
		}
	}
	return err
}

// states are the directory before and after a run that has ended. After is nil if the run changed nothing.
func (s snapshots) states(ctx context.Context, r run.Run) (states undo.Run, err error) {
	states = undo.Run{Git: s.git, Dir: s.dir, Root: s.root}
	if states.Before, err = s.start(); err != nil {
		return states, err
	}
	if states.Before == nil {
		if envelope, _ := s.env.Store.Envelope(r.ID); envelope.Changed != nil || envelope.InPlace.CanUndo() { // without one it changed nothing
			err = run.Errorf(run.InvalidRequest, "the snapshot of %s has been pruned, so it cannot be undone; use git or a backup", r.Name())
		}
		return states, err
	}
	if states.Before.Format != "" && len(s.calls().Spans()) == 0 {
		return states, nil
	}
	if states.After, err = s.load(s.this, "after"); err != nil || states.After != nil || states.Before.Format == "" {
		return states, err
	}
	// It could not be taken when the run ended. The times of the run's calls still tell what has changed since.
	var notes noted
	if states, _, err = s.after(ctx, s.env.newCallWatch(r, &notes)); err == nil && len(notes) > 0 {
		err = run.Errorf(run.SetupFailed, "%s", strings.Join(notes, "; "))
	}
	return states, err
}

// noted is a node.Reporter for where there is no outcome.
type noted []string

func (*noted) Activity(string)    {}
func (n *noted) Note(text string) { *n = append(*n, text) }

// awaitCopies lets the snapshots finish the large copies that they have begun.
func (m *Machine) awaitCopies() {
	m.snapshotters.Range(func(_, value any) bool {
		value.(*snapshotter).keeper.Wait()
		return true
	})
}
