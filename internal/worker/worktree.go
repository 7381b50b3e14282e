package worker

import (
	"fmt"
	"strings"

	"troupe/internal/run"
)

// Worktree is a worker's own copy of the user's Checkout, whose repository is in GitDir.
type Worktree struct {
	Root, Checkout, GitDir string
	Checks                 []run.Check
	// HasTests is set if tests were written before the work.
	EditTests, HasTests bool
	// Commit asks for the commit's message.
	Commit string
}

func (w Worktree) describe(role run.Role) string {
	var text strings.Builder
	fmt.Fprintf(&text, " The user's checkout is %q, and a path under it means the same path in your own git worktree, %q. "+
		"troupe commits and merges your changes when you finish, so do not commit; git log, status and diff work. "+
		"Files that git ignores and changes inside submodules are not merged. Nor are new secrets, dependencies, very large files and "+
		"links out of the worktree, unless the task needs one and your final message has the line `confirmed: PATH`.", w.Checkout, w.Root)
	if role == run.RoleTests {
		return text.String() + w.describeChecks(" The check is `%s` in %q.")
	}
	text.WriteString(w.describeChecks(" Your work merges only if `%s` passes in %q."))
	if w.HasTests {
		text.WriteString(" The tests for your brief are already written: leave them as they are, and if you find one wrong, call ask_director and say why.")
	}
	if len(w.Checks) > 0 && !w.EditTests {
		text.WriteString(" It must also pass the existing tests as they are now; adding tests is welcome.")
	}
	return text.String() + w.Commit
}

func (w Worktree) describeChecks(format string) string {
	var text strings.Builder
	for _, check := range w.Checks {
		fmt.Fprintf(&text, format, check.Command, "./"+check.Dir)
	}
	return text.String()
}
