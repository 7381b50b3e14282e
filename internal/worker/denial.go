package worker

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"troupe/internal/home"
	"troupe/internal/render"
)

var (
	// refusal is how the sandboxes' errors read: EROFS from bubblewrap, EACCES from Landlock, EPERM from Seatbelt.
	refusal = regexp.MustCompile(`(?i)read-only file system|permission denied|operation not permitted`)
	// leavesDir matches a path that may lead out of the working directory.
	leavesDir = regexp.MustCompile(`(?:^|[^\w./:])((?:\.\.|~)?/[\w.][^\s'"’:,]*)`)
)

// notExecutable is how a shell exits when its "permission denied" is about running a file.
const notExecutable = 126

// NoEscalation is what a call is told that asks for a wider sandbox.
const NoEscalation = "troupe rejected this call, because nobody can widen the sandbox: leave out sandbox_permissions"

// Denial is a write that the sandbox refused.
type Denial struct {
	// Line tells a director of it, with the remedy. It is empty if there was none.
	Line string
	// InGit is set for a write in git's own directory.
	InGit bool
	// sure is set if nothing but the sandbox explains the complaint.
	sure bool
	// grantable is set if `writable` would allow the write.
	grantable bool
}

// ForModel is what is added to the result of the command that made the write.
func (d Denial) ForModel() string {
	if !d.sure {
		return ""
	}
	return "[troupe] The sandbox refused a write here, and nobody can grant more; if the brief needs it, say so."
}

// Denied tells of a refused write for which `writable` is the remedy, if the output shows one.
func (p Place) Denied(exitCode int, output string) string {
	if d := p.FindDenial(exitCode, output, []string{p.root()}); d.grantable {
		return d.Line
	}
	return ""
}

// FindDenial looks for a refused write in a command's output, since the kernel tells only the command.
func (p Place) FindDenial(exitCode int, output string, writable []string) (found Denial) {
	if !p.Config.Sandbox || exitCode == notExecutable {
		return found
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
		at := slices.IndexFunc(near, leavesDir.MatchString)
		if at < 0 {
			continue
		}
		sure := p.onlySandboxRefuses(near[at], writable)
		if exitCode == 0 && !sure { // a command that succeeds may complain of much else, as `find /` does
			continue
		}
		complaint := render.Excerpt(near[at], 200)
		switch {
		case strings.Contains(near[at], "/.git/"):
			found = Denial{Line: complaint + " (git's own files are closed to workers)", InGit: true, sure: sure}
		case p.Worktree != nil && strings.Contains(near[at], p.Worktree.Checkout+"/"):
			return Denial{Line: complaint + " (your checkout is closed to a worker that has a worktree)", sure: sure}
		default:
			remedy := fmt.Sprintf(" (if workers should write there, add the directory to `writable` in %s)", p.Home.Settings())
			return Denial{Line: complaint + remedy, sure: sure, grantable: true}
		}
	}
	return found
}

// onlySandboxRefuses reports whether the last path in a line is one that the user may write, and the worker may not.
func (p Place) onlySandboxRefuses(line string, writable []string) bool {
	paths := leavesDir.FindAllStringSubmatch(line, -1)
	path := paths[len(paths)-1][1]
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Dir, path)
	}
	// In /proc the kernel refuses reads too, even to root.
	if home.Contains("/proc", path) || slices.ContainsFunc(writable, func(dir string) bool { return home.Contains(dir, path) }) {
		return false
	}
	for errors.Is(unix.Access(path, unix.F_OK), unix.ENOENT) {
		path = filepath.Dir(path)
	}
	return unix.Access(path, unix.W_OK) == nil
}
