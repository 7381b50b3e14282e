package crew

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/run"
)

// These lines are the same through every front door, and scripts and models rely on them.

// NoActiveRuns stands for an empty list.
const NoActiveRuns = "no active runs"

// Line says that the run was accepted.
func (s Started) Line() string {
	line := fmt.Sprintf("started %s (pid %d)", s.Run.ID, s.PID)
	if s.Run.State == run.Queued {
		line = "queued " + s.Run.ID
	}
	if s.Run.Label != "" {
		line += " " + run.Field("label", s.Run.Label)
	}
	if s.Run.ModelSpec != "" {
		line += " model=" + s.Run.ModelSpec
	}
	return line
}

// Text is the line and the notes.
func (s Started) Text() string {
	return strings.Join(append([]string{s.Line()}, s.Notes...), "\nnote: ")
}

// AnswerLine says which run an answer began.
func (s Started) AnswerLine() string {
	return fmt.Sprintf("answered %s -> %s", s.Run.Previous, s.Run.ID)
}

// Line says what became of the text.
func (r Receipt) Line() string {
	switch r.Delivery {
	case Sent:
		return "sent to " + r.Run.ID
	case Pending:
		return fmt.Sprintf("pending: %s will read it at its next step; do not send it again", r.Run.ID)
	default:
		return "NOT delivered: run ended before reading; message lost"
	}
}

// Line says whether the run was killed.
func (k Kill) Line() string {
	switch {
	case k.Killed():
		return fmt.Sprintf("kill %s: killed (was %s)", k.Run.ID, k.Was)
	case k.Run.State == run.NeedInput:
		return fmt.Sprintf("kill %s: not killed (already answered; the worker went on as %s)", k.Run.ID, k.Run.Next)
	default:
		return fmt.Sprintf("kill %s: not killed (already ended: %s)", k.Run.ID, k.Run.State)
	}
}

// Line is the run's line in a list.
func (l Listed) Line() string {
	label := "label=-"
	if l.Label != "" {
		label = run.Field("label", l.Label)
	}
	line := fmt.Sprintf("%s state=%s %s model=%s started=%s tokens=%d", l.ID, l.State, label,
		cmp.Or(l.ModelSpec, "default"), l.Created.Format(time.RFC3339), l.Usage.Billed())
	if l.Chore != "" {
		line += " chore=" + string(l.Chore)
	}
	if len(l.WaitsFor) > 0 {
		line += " " + run.Field("after", strings.Join(l.WaitsFor, ","))
	}
	if l.Unlanded != "" {
		line += " unlanded=" + l.Unlanded
	}
	if l.Activity != "" {
		line += " " + run.Field("activity", l.Activity)
	}
	return line
}

// GoingLine says that a wait found no outcome.
func (w Waited) GoingLine() string {
	if len(w.Going) == 0 {
		return NoActiveRuns
	}
	var ids []string
	for _, r := range w.Going {
		ids = append(ids, r.ID)
	}
	return "still running: " + strings.Join(ids, ", ")
}

// WaitCancelledLine says that a wait was given up. The name is empty for a wait for the next outcome.
func WaitCancelledLine(name string) string {
	if name == "" {
		return "wait cancelled; runs still active"
	}
	return fmt.Sprintf("wait cancelled for %s; run still active", name)
}

// NoChanges stands for an empty diff.
const NoChanges = "no changes"

// Summary counts the changed files, and names up to most of them.
func (d Diff) Summary(most int) string {
	var lines, paths []string
	for _, f := range d.Files {
		count := fmt.Sprintf("+%s -%s", f.Added, f.Removed)
		if f.Added == "-" {
			count = "binary"
		}
		lines, paths = append(lines, fmt.Sprintf("%s (%s)", run.List([]string{f.Path}), count)), append(paths, f.Path)
	}
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	slices.Sort(paths)
	heading := "1 file changed:"
	if count := len(slices.Compact(paths)); count != 1 {
		heading = fmt.Sprintf("%d files changed:", count)
	}
	return heading + "\n" + strings.Join(lines, "\n")
}

// Doing tells a person what a run is doing, or what it waits for.
func (l Listed) Doing() string {
	switch {
	case l.Asking():
		return "waits for an answer"
	case len(l.WaitsFor) > 0:
		return "waits for " + run.List(l.WaitsFor)
	case l.State == run.Queued:
		return cmp.Or(l.Activity, "waits for a free slot")
	case l.State == run.Interrupted:
		return "waits for its director to return"
	case l.State.Ended() && !l.Read:
		return "waits to be read"
	case l.Unlanded != "":
		return "waits to be landed"
	}
	return l.Activity
}
