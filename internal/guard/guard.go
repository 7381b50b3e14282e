// Package guard works out what a change would be without its edits to the tests, so that those edits cannot be why it passes.
package guard

import (
	"context"
	"maps"
	"path"
	"slices"

	"troupe/internal/config"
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
	// Runner are those of Whole and Partial that decide which tests run or how, and the tests that it deletes.
	Runner []string
	// Settings is set if it changes troupe's own, which no check tests.
	Settings bool
}

// Guarded are the files whose edits need a second look.
func (e Edits) Guarded() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(e.Whole), maps.Keys(e.Partial))))
}

// isFoundByName is true of a manifest whose test entries act on the existing tests as soon as it is there.
func isFoundByName(name string) bool {
	return name == "pyproject.toml" || name == "setup.cfg" || path.Ext(name) == ".mk"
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
		name, runner := path.Base(c.Path), true
		switch added := c.Old == ""; {
		case c.Submodule:
			continue
		case c.Path == config.ProjectFile:
			edits.Settings, edits.Whole = true, append(edits.Whole, c.Path)
		case isRunnerSetting(c.Path), added && reach.isOverriddenBy(c.Path, after), !added && reach.scripts[c.Path] && !isTest(c.Path):
			edits.Whole = append(edits.Whole, c.Path)
		case !added && (isTest(c.Path) || matchesAny(globs, c.Path)):
			edits.Whole, runner = append(edits.Whole, c.Path), c.New == ""
		case added && (isTest(c.Path) || matchesAny(globs, c.Path)):
			edits.NewTests, runner = append(edits.NewTests, c.Path), false
		case c.New == "" || added && !isFoundByName(name) || reach.entriesOf(name) == nil:
			continue
		default:
			old, _ := before(c.Path)
			now, _ := after(c.Path)
			restored := reach.entriesOf(name)(old, now)
			if restored == now {
				continue
			}
			edits.Partial[c.Path], runner = restored, path.Ext(name) != ".rs"
		}
		if runner {
			edits.Runner = append(edits.Runner, c.Path)
		}
	}
	edits.addJVM(changes, after)
	if len(edits.Guarded()) == 0 { // an old test may ask for data, and data cannot stand in for the product
		edits.NewTests = slices.DeleteFunc(edits.NewTests, func(file string) bool { return !sourceFile().MatchString(file) })
	}
	return edits, err
}
