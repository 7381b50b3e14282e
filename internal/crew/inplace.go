package crew

import (
	"context"
	"errors"
	"sync"

	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/merge"
	"troupe/internal/run"
)

// snapshot keeps the user's files before a worker without a worktree can touch them.
type snapshot struct {
	merge.Snapshots
	// take may be called again, and then waits for the first call.
	take    func() error
	taking  sync.WaitGroup
	omitted []string
	// used is set once a tool call has been let through.
	used, begun bool
}

// workInPlace lets the worker work in the user's own directory.
func (l *liveRun) workInPlace() (run.Envelope, error) {
	results, err := l.awaitTurn()
	if err == nil && results != "" {
		l.progress.Prepared, l.progress.Opening = true, results
		err = l.saveProgress()
	}
	if err != nil {
		return run.Envelope{}, err
	}
	ctx, cancel := context.WithCancel(l.ctx)
	s, r, env := &snapshot{}, l.Run, l.place.Launch.Env
	s.take = sync.OnceValue(func() (err error) {
		if s.Snapshots, err = l.crew.snapshots(env, r); err == nil {
			s.omitted, err = s.Before(ctx)
		}
		return err
	})
	l.snapshot = s
	envelope, err := l.converse()
	cancel()
	s.taking.Wait()
	if !errors.Is(err, ErrStopping) && (s.used || l.interrupted || l.Previous != "") {
		l.listChanges(s)
	}
	return envelope, err
}

// begin takes the snapshot while the model writes its first reply.
func (s *snapshot) begin() {
	if s != nil && !s.begun {
		s.begun = true
		s.taking.Go(func() { _ = s.take() }) // a tool call finds the error
	}
}

// holdTools answers a session's first tool call once the snapshot is there. Without one the run stops.
func (l *liveRun) holdTools(e dsh.Event) {
	s := l.snapshot
	s.used = true
	s.taking.Go(func() {
		if err := s.take(); err != nil {
			l.stop(run.Errorf(run.SetupFailed,
				"your files could not be snapshotted, so the worker was stopped before it changed any (%v); mend that, and resume the run", err))
			return
		}
		e.Reply(nil, nil)
	})
}

func (l *liveRun) listChanges(s *snapshot) {
	ctx, cancel := context.WithTimeout(l.crew.ctx, commitLimit)
	defer cancel()
	snapshots, err := l.crew.snapshots(l.place.Launch.Env, l.Run)
	var changed []string
	if err == nil {
		changed, err = snapshots.After(ctx)
	}
	if err != nil {
		l.work.Notes = append(l.work.Notes, "what the run changed could not be listed: "+err.Error())
	}
	if len(changed) > 0 {
		l.work.Changed = run.FilesOf(changed)
	}
	if len(s.omitted) > 0 {
		l.work.Notes = append(l.work.Notes, "too large or unreadable for the snapshot of your files: "+run.List(s.omitted))
	}
}

func (c *Crew) snapshots(env dsh.Env, r run.Run) (merge.Snapshots, error) {
	first := r
	for first.Previous != "" {
		before, err := c.store.Run(first.Previous)
		if err != nil || before.State != run.NeedInput {
			break
		}
		first = before
	}
	g, err := c.git(env)
	return c.yard.Snapshots(g, home.Project(r.Dir), first, r), err
}
