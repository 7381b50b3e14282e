package merge

import (
	"fmt"
	"strings"

	"troupe/internal/run"
	"troupe/internal/store"
)

// Fault is why work cannot go on an integration branch.
type Fault struct {
	Code run.Code
	// Paths conflict, or still do, and Reasons are git's words on them.
	Paths, Reasons []string
	// Whose names the worker whose merged work no longer applies.
	Whose string
	// Unfinished is set if Paths are what a repair has left.
	Unfinished bool
	// Command is the setup or the check that failed.
	Command store.Check
	Ran     Ran
}

// Cause says on one line what went wrong.
func (f *Fault) Cause() string {
	switch {
	case f.Unfinished:
		return "a conflict is unresolved in " + run.List(f.Paths)
	case f.Whose != "":
		return fmt.Sprintf("the work of %s conflicts in %s", f.Whose, run.List(f.Paths))
	case f.Code == run.MergeConflict && len(f.Paths) == 0:
		return "there is a conflict: " + run.Excerpt(strings.Join(f.Reasons, " "), 400)
	case f.Code == run.MergeConflict:
		return "there is a conflict in " + run.List(f.Paths)
	}
	what, where := "the check", ""
	if f.Code == run.SetupFailed {
		what = "the setup"
	}
	if f.Command.Dir != "" {
		where = " in " + f.Command.Dir
	}
	// Joined by spaces alone, several lines would read as one other command.
	command := run.Excerpt(strings.ReplaceAll(f.Command.Command, "\n", " ⏎ "), 200)
	return fmt.Sprintf("%s `%s`%s %s", what, command, where, f.Ran.Failure)
}

// LastLines is the end of the command's output, within both limits.
func (f *Fault) LastLines(count, size int) string {
	output := strings.TrimSpace(run.Printable(f.Ran.Output))
	lines := strings.Split(strings.ToValidUTF8(output[max(0, len(output)-size):], ""), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

// bothEnds abridges the output. Some commands, such as npm ci, print the cause first and their usage after it.
func (f *Fault) bothEnds() string {
	const firstLines, firstBytes = 10, 1000
	last := f.LastLines(25, 2500)
	before := strings.TrimSuffix(strings.TrimSpace(run.Printable(f.Ran.Output)), last)
	first := strings.SplitAfter(run.Cut(before, firstBytes), "\n")
	start := strings.Join(first[:min(len(first), firstLines)], "")
	if start == before {
		return start + last
	}
	return strings.TrimSuffix(start, "\n") + "\n…\n" + last
}

// Explain is the fault as a director reads it. The cause comes before the other arguments.
func (f *Fault) Explain(format string, args ...any) *run.Error {
	message := fmt.Sprintf(format, append([]any{f.Cause()}, args...)...)
	if f.Ran.Hint != "" {
		message += "; " + f.Ran.Hint
	}
	if lines := f.bothEnds(); lines != "" {
		message += run.Indent(". From its output:\n"+lines, "| ")
	}
	return &run.Error{Code: f.Code, Message: message}
}
