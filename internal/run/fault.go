package run

import (
	"fmt"
	"strings"

	"troupe/internal/render"
)

// Fault is why work cannot go on an integration branch. Its tags match the names of the fields that schema 5 stored.
type Fault struct {
	Code Code `json:"code"`
	// Reason is the cause, where that is no conflict and no command.
	Reason string `json:"reason,omitempty"`
	// Paths conflict, or still do, and Reasons are git's words on them.
	Paths   []string `json:"paths,omitempty"`
	Reasons []string `json:"reasons,omitempty"`
	// Whose names the worker whose merged work no longer applies.
	Whose string `json:"whose,omitempty"`
	// Unfinished is set if Paths are what a repair has left.
	Unfinished bool `json:"unfinished,omitempty"`
	// Weakened is set if the work passes only with its edits to the tests. Paths are then the guarded files, if any.
	Weakened bool `json:"weakened,omitempty"`
	// FailsWithout is set if the command fails without the work too, and Blameless if the work also has no bearing on that.
	FailsWithout bool `json:"failsWithout,omitempty"`
	Blameless    bool `json:"blameless,omitempty"`
	// Hook names the git hook that failed, if it was no Command.
	Hook string `json:"hook,omitempty"`
	// Machine is where it ran, if that is not the daemon's own.
	Machine string `json:"machine,omitempty"`
	// Command is the setup or the check that failed.
	Command Check         `json:"command"`
	Result  CommandResult `json:"ran"`
}

// CommandResult is how a setup or a check went.
type CommandResult struct {
	// Failure is empty if it passed, and otherwise goes on from its name, as in "exited with 1".
	Failure string `json:"failure"`
	Output  string `json:"output"`
	// Hint names a setting that may be to blame.
	Hint string `json:"hint,omitempty"`
	// Final is set for a failure that is not worth another run, such as a timeout.
	Final bool `json:"final,omitempty"`
}

// Checks are those to run for the failed command to run again. A setup runs without any.
func (f *Fault) Checks() []Check {
	if f.Code != CheckFailed || f.Hook != "" {
		return nil
	}
	return []Check{f.Command}
}

// Cause says on one line what went wrong.
func (f *Fault) Cause() string {
	switch {
	case f.Reason != "":
		return f.Reason
	case f.Unfinished:
		return "a conflict is unresolved in " + render.List(f.Paths)
	case f.Hook != "":
		return fmt.Sprintf("your %s hook %s", f.Hook, f.Result.Failure)
	case f.Whose != "":
		return fmt.Sprintf("the work of %s conflicts in %s", f.Whose, render.List(f.Paths))
	case f.Weakened && f.Command.Command == "":
		return "it changes " + render.List(f.Paths) + ", which decides how all later work is checked"
	case f.Code == MergeConflict && len(f.Paths) == 0:
		return "there is a conflict: " + render.Excerpt(strings.Join(f.Reasons, " "), 400)
	case f.Code == MergeConflict:
		return "there is a conflict in " + render.List(f.Paths)
	}
	what, where := "the check", ""
	if f.Code == SetupFailed {
		what = "the setup"
	}
	if f.Command.Dir != "" {
		where = " in " + f.Command.Dir
	}
	if f.Machine != "" {
		where += " on " + f.Machine
	}
	// Joined by spaces alone, several lines would read as one other command.
	command := render.Excerpt(strings.ReplaceAll(f.Command.Command, "\n", " ⏎ "), 200)
	if f.Weakened && len(f.Paths) > 0 {
		what = fmt.Sprintf("without the edits to %s, %s", render.List(f.Paths), what)
	}
	return fmt.Sprintf("%s `%s`%s %s", what, command, where, f.Result.Failure)
}

// WhyHeld goes before the cause of a fault that is Weakened.
func (f *Fault) WhyHeld() string {
	if f.Command.Command == "" {
		return ""
	}
	return "it passes only by changing the tests: "
}

// LastLines is the end of the command's output, within both limits.
func (f *Fault) LastLines(count, size int) string {
	output := strings.TrimSpace(render.Printable(f.Result.Output))
	lines := strings.Split(strings.ToValidUTF8(output[max(0, len(output)-size):], ""), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

// bothEnds abridges the output. Some commands, such as npm ci, print the cause first and their usage after it.
func (f *Fault) bothEnds() string {
	const firstLines, firstBytes = 10, 1000
	last := f.LastLines(25, 2500)
	before := strings.TrimSuffix(strings.TrimSpace(render.Printable(f.Result.Output)), last)
	first := strings.SplitAfter(render.Cut(before, firstBytes), "\n")
	start := strings.Join(first[:min(len(first), firstLines)], "")
	if start == before {
		return start + last
	}
	return strings.TrimSuffix(start, "\n") + "\n…\n" + last
}

// Explain is the fault as a director reads it. The cause comes before the other arguments.
func (f *Fault) Explain(format string, args ...any) *Error {
	message := fmt.Sprintf(format, append([]any{f.Cause()}, args...)...)
	if f.Result.Hint != "" {
		message += "; " + f.Result.Hint
	}
	if lines := f.bothEnds(); lines != "" {
		message += render.Indent(". From its output:\n"+lines, "| ")
	}
	return &Error{Code: f.Code, Message: message}
}
