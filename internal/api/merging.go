package api

import (
	"fmt"
	"slices"
	"strings"

	"troupe/internal/render"
	"troupe/internal/run"
)

// What stands for an empty diff or landing.
const (
	NoChanges     = "no changes"
	NothingToLand = "nothing to land"
	// OtherWorkWaits is followed by a line for each integration branch.
	OtherWorkWaits = "not landed, as only other work waits in this repository:"
	// OnlyHeldWork is followed by a line for each held run.
	OnlyHeldWork = "not landed, as the only work is held:"
)

// LandRequest lands the director's integration branch, or the one that holds Run.
type LandRequest struct {
	RequestID string `json:"requestId"`
	Run       string `json:"run,omitempty"`
	Squash    bool   `json:"squash,omitempty"`
	// Only narrows it to Run's worker and those that it waited for.
	Only bool `json:"only,omitempty"`
	// Retire names a run whose own check no longer applies.
	Retire string `json:"retire,omitempty"`
}

// DropRequest takes a worker's unlanded work away.
type DropRequest struct {
	RequestID string `json:"requestId"`
	Run       string `json:"run"`
}

// Accepted is the run of a landing or a drop, or else why there is none.
type Accepted struct {
	RunID string `json:"runId,omitempty"`
	Text  string `json:"text,omitempty"`
}

// WhereWorkIs says why a run has nothing to land. It is empty for one that completed in a worktree.
func WhereWorkIs(r run.Run) string {
	name, id := r.Name(), run.ShortID(r.ID)
	switch {
	case r.Kind == run.KindLead:
		return fmt.Sprintf("%s has no worktree, so its own changes are in your files; `troupe diff %s` and `troupe land %[2]s` take "+
			"what its team has merged, and `troupe drop` takes one worker", name, id)
	case r.Worktree == "":
		return fmt.Sprintf("%s has no worktree, so its changes are in your own files; `troupe diff %s` shows them, and `troupe undo %[2]s` takes them back", name, id)
	case r.Held:
		return fmt.Sprintf("%s is held for its edits to the tests or by its reviewer, and is not merged; `troupe diff %s` shows it, "+
			"and `troupe answer %[2]s --accept` merges it", name, id)
	case r.Unfinished():
		return fmt.Sprintf("%s has no merged work yet; `troupe wait %s` waits for it", name, id)
	case r.State != run.Completed:
		return fmt.Sprintf("%s did not complete, and has no merged work; `troupe diff %s` shows what it left, and `troupe retry %[2]s` goes on with it", name, id)
	}
	return ""
}

// MaxPatch is the most of a patch that a diff has.
const MaxPatch = 32 << 20

// DiffRequest asks what a worker has changed, or without Run what would land.
type DiffRequest struct {
	Run string `json:"run,omitempty"`
	// Landing widens Run to all that would land with it.
	Landing bool `json:"landing,omitempty"`
	// Path is from the caller's directory.
	Path   string `json:"path,omitempty"`
	Limit  int    `json:"limit"`
	Binary bool   `json:"binary,omitempty"`
}

// Changes are a diff as a person reads it.
type Changes struct {
	Files []FileStat `json:"files"`
	Patch []byte     `json:"patch"`
	// Size is that of the whole patch, which Patch may be the start of.
	Size int `json:"size"`
	// Targets are set if the patch has, one after the other, the work for several.
	Targets []string `json:"targets,omitempty"`
	// Restore, for changes in the user's own files, is a command that brings one back.
	Restore string `json:"restore,omitempty"`
}

// FileStat counts a file's changed lines. Both are "-" for a binary file.
type FileStat struct {
	Path    string `json:"path"`
	Added   string `json:"added"`
	Removed string `json:"removed"`
}

// Summary counts the changed files, and names up to most of them.
func (c Changes) Summary(most int) string {
	var lines, paths []string
	for _, f := range c.Files {
		count := fmt.Sprintf("+%s -%s", f.Added, f.Removed)
		if f.Added == "-" {
			count = "binary"
		}
		lines, paths = append(lines, fmt.Sprintf("%s (%s)", render.List([]string{f.Path}), count)), append(paths, f.Path)
	}
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	slices.Sort(paths)
	heading := "1 file changed:"
	if count := len(slices.Compact(paths)); count != 1 {
		heading = fmt.Sprintf("%d files changed:", count)
	}
	if len(c.Targets) > 0 {
		lines = append(lines, "(the work for "+render.List(c.Targets)+", one after the other; name a run for its own)")
	}
	return heading + "\n" + strings.Join(lines, "\n")
}

// GCRequest removes the project's worktrees that hold no work.
type GCRequest struct {
	// Force also removes those that only files outside any commit keep: all of them, or that of Run.
	Force bool   `json:"force,omitempty"`
	Run   string `json:"run,omitempty"`
}

// Swept is what became of a worktree in a GC.
type Swept struct {
	Name string `json:"name"`
	Dir  string `json:"dir"`
	// Kept is why it stays, and empty if it was removed.
	Kept string `json:"kept,omitempty"`
}

// Line says so.
func (s Swept) Line() string {
	if s.Kept == "" {
		return fmt.Sprintf("removed %s (%s)", s.Name, s.Dir)
	}
	return fmt.Sprintf("kept %s (%s): %s", s.Name, s.Dir, s.Kept)
}

// Flake is how often a setup or a check has failed and then passed on the same files.
type Flake struct {
	Project string `json:"project"`
	Command string `json:"command"`
	Count   int    `json:"count"`
}
