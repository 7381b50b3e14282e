package api

import (
	"fmt"
	"strings"

	"troupe/internal/render"
)

// Undo takes back a run that had no worktree. To repeat it is harmless.
const Undo Method[UndoRequest, Undone] = "undo"

// UndoRequest names the run. Redo takes back an undo of it.
type UndoRequest struct {
	Run  string `json:"run"`
	Redo bool   `json:"redo,omitempty"`
}

// Undone is what an undo did. Each thing is a path, or a name such as "branch main".
type Undone struct {
	Run      string   `json:"run"`
	Redo     bool     `json:"redo,omitempty"`
	Restored []string `json:"restored,omitempty"`
	Removed  []string `json:"removed,omitempty"`
	// Spared have been changed since, or by somebody else. Copies is a directory with what would have been written there.
	Spared []string `json:"spared,omitempty"`
	Copies string   `json:"copies,omitempty"`
	// Lost were not kept. Failed has a cause with each.
	Lost   []string `json:"lost,omitempty"`
	Failed []string `json:"failed,omitempty"`
	// FilesOnly is set for a snapshot by a troupe that kept no more than the files that git sees.
	FilesOnly bool `json:"filesOnly,omitempty"`
}

// Text is for the user.
func (u Undone) Text() string {
	const most = 40
	var lines []string
	add := func(heading string, names []string) {
		if len(names) > 0 {
			lines = append(lines, heading)
		}
		for _, name := range names[:min(len(names), most)] {
			if strings.ContainsFunc(name, render.IsControl) || strings.ContainsAny(name, "\r\n") {
				name = fmt.Sprintf("%q", name)
			}
			lines = append(lines, "  "+name)
		}
		if len(names) > most {
			lines = append(lines, fmt.Sprintf("  and %d more, which --json lists", len(names)-most))
		}
	}
	verb, again := "undo", "troupe undo --redo "
	if u.Redo {
		verb, again = "redo", "troupe undo "
	}
	add("restored:", u.Restored)
	add("removed:", u.Removed)
	changed := len(lines) > 0
	if !changed && len(u.Failed) == 0 {
		lines = append(lines, "nothing to "+verb)
	}
	add("spared, as changed since or by somebody else:", u.Spared)
	if u.Copies != "" {
		lines = append(lines, "what would have been written there is in "+u.Copies)
	}
	add("lost, as too large to have been kept:", u.Lost)
	add("failed:", u.Failed)
	if u.FilesOnly {
		lines = append(lines, "note: an earlier troupe took this snapshot, so it has no ignored files, index, HEAD, branches or stash")
	}
	if changed {
		lines = append(lines, "to take this back: "+again+u.Run)
	}
	return strings.Join(lines, "\n")
}
