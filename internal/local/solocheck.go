package local

import (
	"context"

	"troupe/internal/git"
	"troupe/internal/guard"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

// noteTestEdits names a solo Lead's edits to the tests and to what runs them. In the user's files the checks cannot be run without those.
func (e *Environment) noteTestEdits(ctx context.Context, r run.Run, checks []run.Check, report node.Reporter) {
	files, err := e.testEdits(ctx, r, checks)
	if err != nil {
		report.Note("the check passed, but whether the Lead edited it could not be found out: " + err.Error())
	} else if len(files) > 0 {
		report.Note("the check passed with the Lead's edits to " + render.List(files) + ", and was not run without them; read those edits")
	}
}

func (e *Environment) testEdits(ctx context.Context, r run.Run, checks []run.Check) ([]string, error) {
	s, err := e.snapshots(r)
	if err != nil {
		return nil, err
	}
	start, err := s.start()
	if err != nil || start == nil {
		return nil, err
	}
	now, err := s.take(ctx, start)
	if err != nil {
		return nil, err
	}
	edits, err := guard.Find(ctx, &git.Repo{Git: s.archive.Git}, start.Tree, now.Tree, checks, e.cfg.Guard)
	return edits.Guarded(), err
}
