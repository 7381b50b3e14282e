package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"troupe/internal/run"
	"troupe/internal/store"
)

// Job is one run's hold on its worker's worktree.
type Job struct {
	// Release lets go. It may be called again.
	Release func()

	yard   *Yard
	site   Site
	plan   Plan
	run    run.Run
	record store.Worktree

	// What the last Commit found.
	head, message      string
	flawed, submodules []string
	leftovers          []string
	notes              []string
}

// Hold takes a run's worktree, which need not exist yet.
func (y *Yard) Hold(ctx context.Context, site Site, r run.Run, plan Plan) (*Job, error) {
	release, err := y.hold(ctx, r.Worker)
	if err != nil {
		return nil, err
	}
	site.Rules = plan.Rules
	j := &Job{Release: release, yard: y, site: site, plan: plan, run: r}
	if j.record, err = y.store.Worktree(r.Worker); err != nil && !errors.Is(err, store.ErrNotFound) {
		release()
		return nil, err
	}
	return j, nil
}

// Dir is the worktree's root.
func (j *Job) Dir() string { return j.run.Worktree }

// Branch is the worker's own.
func (j *Job) Branch() string { return j.record.Branch }

func (j *Job) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(j.notes, text) {
		j.notes = append(j.notes, text)
	}
}

// Merges are this run's, oldest first.
func (j *Job) Merges() ([]store.Merge, error) {
	merges, err := j.yard.store.MergesOf(j.run.Worker)
	return slices.DeleteFunc(merges, func(m store.Merge) bool { return m.Run != j.run.ID }), err
}

// Work says what has become of the run's files.
func (j *Job) Work(ctx context.Context) (run.Work, error) {
	work := run.Work{Notes: j.notes}
	if len(j.leftovers) > 0 {
		work.Ignored, work.Worktree = run.FilesOf(j.leftovers), j.Dir()
	}
	if j.head == "" || !j.record.Made {
		return work, nil
	}
	changes, err := j.pending(ctx)
	if err != nil {
		return work, err
	}
	if len(changes) > 0 {
		work.Kept = j.record.Branch
	}
	merges, err := j.Merges()
	for _, m := range merges {
		line, lineErr := j.yard.store.Line(m.Line)
		merged, err := j.site.Repo.Changes(ctx, m.Parent, m.Commit)
		if err := cmp.Or(lineErr, err); err != nil {
			return work, err
		}
		changes, work.Merge = append(changes, merged...), &run.Merge{Branch: line.Branch, Commit: m.Commit, Checked: m.Checked}
	}
	paths := map[string]bool{}
	for _, c := range changes {
		paths[c.Path] = true
	}
	work.Changed = run.FilesOf(slices.Sorted(maps.Keys(paths)))
	return work, err
}
