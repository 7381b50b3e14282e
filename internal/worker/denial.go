package worker

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"troupe/internal/render"
)

var (
	// refusal is how the sandboxes' errors read: EROFS from bubblewrap, EACCES from Landlock, EPERM from Seatbelt.
	refusal = regexp.MustCompile(`(?i)read-only file system|permission denied|operation not permitted`)
	// leavesDir matches a path that may lead out of the working directory.
	leavesDir = regexp.MustCompile(`(^|[^\w./:])(\.\.|~)?/[\w.]`)
)

// notExecutable is how a shell exits when its "permission denied" is about running a file.
const notExecutable = 126

// Denied tells a director of a write that the sandbox refused, given the output of a command that failed.
// The kernel tells only the command. It is empty if the output shows none for which `writable` is the remedy.
func (p Place) Denied(exitCode int, output string) string {
	if !p.Config.Sandbox || exitCode == notExecutable {
		return ""
	}
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		if !refusal.MatchString(line) {
			continue
		}
		near := lines[i : i+1]
		if strings.Contains(line, "(os error ") {
			near = lines[max(0, i-3) : i+1] // programs in Rust give the path some lines before the cause
		}
		if at := slices.IndexFunc(near, leavesDir.MatchString); at >= 0 && !p.closedOnPurpose(near[at]) {
			return fmt.Sprintf("%s (if workers should write there, add the directory to `writable` in %s)",
				render.Excerpt(near[at], 200), p.Home.Settings())
		}
	}
	return ""
}

// closedOnPurpose reports whether a line names git's directory, or the checkout that a worktree is a copy of.
func (p Place) closedOnPurpose(line string) bool {
	return strings.Contains(line, "/.git/") || p.Worktree != nil && strings.Contains(line, p.Worktree.Checkout+"/")
}
