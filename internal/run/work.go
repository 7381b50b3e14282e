package run

import (
	"fmt"
	"slices"
	"strings"

	"troupe/internal/render"
)

// maxNamed is how many paths of a kind an envelope names.
const maxNamed = 100

// Work is what became of the files that a run changed.
type Work struct {
	Changed *Files `json:"changed,omitempty"`
	// Deleted are those of Changed that are gone.
	Deleted *Files `json:"deleted,omitempty"`
	Merge   *Merge `json:"merge,omitempty"`
	// Unmerged is set if the run had work merged and then changed these, which are not.
	Unmerged *Files `json:"unmerged,omitempty"`
	// Kept is the branch that holds work which is not merged.
	Kept string `json:"kept,omitempty"`
	// Ignored are files that git left out, and that stay in Worktree.
	Ignored *Files `json:"ignored,omitempty"`
	// LeftOut are the other files that no commit has. They stay there too.
	LeftOut  []LeftOut `json:"leftOut,omitempty"`
	Worktree string    `json:"worktree,omitempty"`
	InPlace  InPlace   `json:"inPlace,omitzero"`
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

// LeftOut are files that were not committed, for one reason.
type LeftOut struct {
	Files
	Reason string `json:"reason"`
	// Confirmable is set if they would be committed on the word of the worker or its director.
	Confirmable bool `json:"confirmable,omitempty"`
}

// Line is for the outcome of a run in a worktree.
func (l LeftOut) Line(worktree string) string {
	remedy := ""
	if l.Confirmable {
		remedy = "; to merge one, resume the run with the line `" + ConfirmWord + " PATH`"
	}
	return fmt.Sprintf("left out: %s (%s; kept in %s%s)", &l.Files, l.Reason, worktree, remedy)
}

// SetDeleted records which of the changed files are gone.
func (w *Work) SetDeleted(paths []string) {
	if len(paths) > 0 {
		w.Deleted = FilesOf(paths)
	}
}

// Changes names the first few of Changed, which must be set, and marks the deletions.
func (w Work) Changes() string {
	if w.Deleted == nil {
		return w.Changed.String()
	}
	const few = 8
	var names []string
	unnamed := w.Deleted.Count
	for _, path := range w.Changed.Paths[:min(len(w.Changed.Paths), few)] {
		name := render.List([]string{path})
		if slices.Contains(w.Deleted.Paths, path) {
			name, unnamed = name+" (deleted)", unnamed-1
		}
		names = append(names, name)
	}
	text := strings.Join(names, ", ")
	if more := w.Changed.Count - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if unnamed > 0 {
		text += fmt.Sprintf(" (%d deleted)", unnamed)
	}
	return text
}

// Merge is where a run's work went.
type Merge struct {
	Branch  string `json:"branch"`
	Commit  string `json:"commit"`
	Checked bool   `json:"checked"`
	// CheckedOn is the machine that ran the checks, if not the daemon's own.
	CheckedOn string `json:"checkedOn,omitempty"`
	// Changed, set with Work.Unmerged, is the part that did merge.
	Changed *Files `json:"changed,omitempty"`
}

func (w Work) lines() []string {
	var lines []string
	if w.Changed != nil && (w.Merge == nil || w.Unmerged == nil) {
		lines = append(lines, "changed: "+w.Changes())
	}
	lines = append(lines, w.InPlace.Lines()...)
	if m := w.Merge; m != nil {
		verdict := "no check set"
		if m.Checked {
			verdict = "check passed"
		}
		if m.CheckedOn != "" {
			verdict += " on " + m.CheckedOn
		}
		if where := fmt.Sprintf("%s into %s, %s", m.Commit, m.Branch, verdict); w.Unmerged == nil {
			lines = append(lines, "merged: "+where)
		} else {
			lines = append(lines, fmt.Sprintf("merged earlier: %s (%s)", m.Changed, where), fmt.Sprintf("changed since, and not merged: %s", w.Unmerged))
		}
	}
	if w.Kept != "" {
		lines = append(lines, fmt.Sprintf("kept: branch %s, not merged", w.Kept))
	}
	if w.Ignored != nil {
		lines = append(lines, fmt.Sprintf("ignored: %s (not committed, as git ignores it; kept in %s)", w.Ignored, w.Worktree))
	}
	for _, left := range w.LeftOut {
		lines = append(lines, left.Line(w.Worktree))
	}
	for _, note := range w.Notes {
		lines = append(lines, "note: "+note)
	}
	return lines
}
