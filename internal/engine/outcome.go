package engine

import (
	"context"
	"errors"
	"slices"

	"troupe/internal/config"
	"troupe/internal/git"
	"troupe/internal/run"
)

// addMerges adds to the outcome the work that this run has had merged. unmerged are the paths of the rest.
func (d *driver) addMerges(ctx context.Context, work *run.Work, unmerged []string) error {
	merges, err := d.merges()
	var merged []string
	for _, m := range merges {
		branch, branchErr := d.engine.Store.IntegrationNames(m.Integration)
		changes, err := d.merger.Changes(ctx, m.Parent, m.Commit)
		if err := errors.Join(branchErr, err); err != nil {
			return err
		}
		merged = union(merged, git.Paths(changes))
		work.Changed, work.Merge = run.FilesOf(union(merged, unmerged)), &run.Merge{Branch: branch.Branch, Commit: m.Commit, Checked: m.Checked, CheckedOn: m.CheckedOn}
		if len(unmerged) > 0 {
			work.Merge.Changed, work.Unmerged = run.FilesOf(merged), run.FilesOf(unmerged)
		}
	}
	return err
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// noteChanges puts the notes right, now that it is known which files the run has changed.
func (d *driver) noteChanges(changed *run.Files) {
	if changed == nil || changed.Count == 0 {
		return
	}
	if d.Merge != nil { // the work is that of the run which this one goes on from
		d.outcome.Notes = slices.DeleteFunc(d.outcome.Notes, func(note string) bool { return note == noToolNote })
	}
	for _, warning := range config.SkippedChecks(d.Project, changed.Paths) {
		d.Note(warning)
	}
}
