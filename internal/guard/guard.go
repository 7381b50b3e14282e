// Package guard works out what a change would be without its edits to the tests, so that those edits cannot be why it passes.
package guard

import (
	"context"
	"maps"
	"path"
	"slices"

	"troupe/internal/git"
	"troupe/internal/run"
)

// Repo reads commits. *git.Repo has what each method means.
type Repo interface {
	Changes(ctx context.Context, from, to string) ([]git.Change, error)
	File(ctx context.Context, commit, path string) (content string, exists bool, _ error)
}

// Edits are what a change does to guarded files.
type Edits struct {
	// Whole are tests, scripts and runner settings that it changes or deletes, and runner settings that it adds.
	Whole []string
	// Partial has, for each file that it changes in its test entries, the new content with the old entries.
	Partial map[string]string
	// NewTests are not guarded. They go out together with the rest, on which they may depend.
	NewTests []string
	// Counted is set if the checks should report how many tests they ran, so that a change which silences them is seen.
	Counted bool
	// Recount is set if the tests must be counted without the new ones, whatever their number with them.
	Recount bool
}

// Guarded are the files whose edits need a second look.
func (e Edits) Guarded() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(e.Whole), maps.Keys(e.Partial))))
}

// Find compares two commits. globs name more files to guard.
func Find(ctx context.Context, repo Repo, base, head string, checks []run.Check, globs []string) (Edits, error) {
	edits := Edits{Partial: map[string]string{}}
	changes, err := repo.Changes(ctx, base, head)
	if err != nil {
		return edits, err
	}
	// The first error stands for all, and leaves the files after it empty.
	read := func(commit string) func(string) (string, bool) {
		return func(file string) (content string, exists bool) {
			if err == nil {
				content, exists, err = repo.File(ctx, commit, file)
			}
			return content, exists
		}
	}
	before, after := read(base), read(head)
	reach := reachOf(checks, before)
	edits.Counted = reach.counts
	for _, c := range changes {
		switch added := c.Old == ""; {
		case c.Submodule:
		case isRunnerSetting(c.Path) || matchesAny(globs, c.Path) && !added, added && reach.isOverriddenBy(c.Path, after):
			edits.Whole = append(edits.Whole, c.Path)
		case !added && (isTest(c.Path) || reach.scripts[c.Path]):
			edits.Whole = append(edits.Whole, c.Path)
		case added && (isTest(c.Path) || matchesAny(globs, c.Path)) && !reach.named[c.Path]:
			edits.NewTests = append(edits.NewTests, c.Path)
		case added || c.New == "":
		default:
			if restore := reach.entriesOf(path.Base(c.Path)); restore != nil {
				old, _ := before(c.Path)
				now, _ := after(c.Path)
				if restored := restore(old, now); restored != now {
					edits.Partial[c.Path] = restored
				}
			}
		}
	}
	edits.addJVM(changes, after)
	return edits, err
}
