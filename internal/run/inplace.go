package run

import (
	"fmt"
	"strings"
)

// InPlace is what a run without a worktree did that its diff does not show.
type InPlace struct {
	// Deleted and Overwritten are files that git ignores, or that lie in a submodule.
	Deleted     *Files `json:"deleted,omitempty"`
	Overwritten *Files `json:"overwritten,omitempty"`
	// Lost were changed or deleted, and too large to have been kept. Rebuildable are deleted dependencies and build output.
	Lost        *Files `json:"lost,omitempty"`
	Rebuildable *Files `json:"rebuildable,omitempty"`
	// Git says what became of HEAD, the refs, the stash and the index.
	Git []string `json:"git,omitempty"`
	// SetAside are the hooks and settings that were taken back, and are now in SetAsideIn.
	SetAside   *Files `json:"setAside,omitempty"`
	SetAsideIn string `json:"setAsideIn,omitempty"`
	// Undo is the command that takes the run back. It is named when something was deleted or moved.
	Undo string `json:"undo,omitempty"`
}

// CanUndo reports whether it names something that an undo would bring back.
func (p InPlace) CanUndo() bool { return p.Deleted != nil || p.Overwritten != nil || len(p.Git) > 0 }

// Lines are for the outcome.
func (p InPlace) Lines() (lines []string) {
	add := func(format string, files *Files, more ...any) {
		if files != nil {
			lines = append(lines, fmt.Sprintf(format, append([]any{files}, more...)...))
		}
	}
	add("deleted: %s (not in the diff)", p.Deleted)
	add("overwritten: %s (not in the diff)", p.Overwritten)
	add("deleted: %s (dependencies or build output, of which no copy is kept)", p.Rebuildable)
	add("lost: %s (changed or deleted, and too large to have been kept)", p.Lost)
	if len(p.Git) > 0 {
		lines = append(lines, "git: "+strings.Join(p.Git, "; "))
	}
	add("set aside: %s (so that it takes no effect; kept in %s)", p.SetAside, p.SetAsideIn)
	if p.Undo != "" {
		lines = append(lines, "undo: `"+p.Undo+"` takes the run back")
	}
	return lines
}
