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
	EditTests              bool
	// Commit asks for the commit's message.
	Commit string
}

func (w Worktree) describe() string {
	var text strings.Builder
	fmt.Fprintf(&text, " The user's checkout is %q, and a path under it means the same path in your own git worktree, %q. "+
		"troupe commits and merges your changes when you finish, so do not commit; git log, status and diff work. "+
		"Files that git ignores and changes inside submodules are not merged. Nor are new secrets, dependencies, very large files and "+
		"links out of the worktree, unless the task needs one and your final message has the line `confirmed: PATH`.", w.Checkout, w.Root)
	for _, check := range w.Checks {
		fmt.Fprintf(&text, " Your work merges only if `%s` passes in %q.", check.Command, "./"+check.Dir)
	}
	if len(w.Checks) > 0 && !w.EditTests {
		text.WriteString(" It must also pass the existing tests as they are now; adding tests is welcome.")
	}
	return text.String() + w.Commit
}
