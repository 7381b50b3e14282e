package run

import (
	"fmt"

	"troupe/internal/render"
)

// maxNamed is how many paths of a kind an envelope names.
const maxNamed = 100

// Work is what became of the files that a run changed.
type Work struct {
	Changed *Files `json:"changed,omitempty"`
	Merge   *Merge `json:"merge,omitempty"`
	// Kept is the branch that holds work which is not merged.
	Kept string `json:"kept,omitempty"`
	// Ignored are files that git left out, and that stay in Worktree.
	Ignored  *Files `json:"ignored,omitempty"`
	Worktree string `json:"worktree,omitempty"`
	// Notes are what else the director should know.
	Notes []string `json:"notes,omitempty"`
}

// Files is a count of files, and the first of their paths.
type Files struct {
	Count int      `json:"count"`
	Paths []string `json:"paths"`
}

// FilesOf abridges a list of paths.
func FilesOf(paths []string) *Files {
	return &Files{Count: len(paths), Paths: append([]string{}, paths[:min(len(paths), maxNamed)]...)}
}

func (f *Files) String() string {
	if f.Count == 0 {
		return "nothing"
	}
	return render.Some(f.Paths, f.Count)
}

// Merge is where a run's work went.
type Merge struct {
	Branch  string `json:"branch"`
	Commit  string `json:"commit"`
	Checked bool   `json:"checked"`
}

func (w Work) lines() []string {
	var lines []string
	if w.Changed != nil {
		lines = append(lines, "changed: "+w.Changed.String())
	}
	if m := w.Merge; m != nil {
		verdict := "no check set"
		if m.Checked {
			verdict = "check passed"
		}
		lines = append(lines, fmt.Sprintf("merged: %s into %s, %s", m.Commit, m.Branch, verdict))
	}
	if w.Kept != "" {
		lines = append(lines, fmt.Sprintf("kept: branch %s, not merged", w.Kept))
	}
	if w.Ignored != nil {
		lines = append(lines, fmt.Sprintf("ignored: %s (not committed, as git ignores it; kept in %s)", w.Ignored, w.Worktree))
	}
	for _, note := range w.Notes {
		lines = append(lines, "note: "+note)
	}
	return lines
}
