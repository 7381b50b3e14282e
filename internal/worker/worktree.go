package worker

import (
	"fmt"
	"strconv"
	"strings"

	"troupe/internal/run"
)

// Worktree is a worker's own copy of the user's Checkout, whose repository is in GitDir.
type Worktree struct {
	Root, Checkout, GitDir string
	Checks                 []run.Check
	// HasTests is set if tests were written before the work.
	EditTests, HasTests bool
	// Hooks is set if the user's commit hooks judge the work.
	Hooks bool
	// Uncommitted is set if the work starts from the user's files as they are.
	Uncommitted bool
	// Commit asks for the commit's message.
	Commit string
}

func (w Worktree) describe(role run.Role, dir string) string {
	var text strings.Builder
	root := "that directory"
	if dir != w.Root {
		root = strconv.Quote(w.Root)
	}
	fmt.Fprintf(&text, " The user's checkout is %q, and a path under it means the same path in your own git worktree, %s. "+
		"troupe commits and merges your changes when you finish, so do not commit; git log, status and diff work. "+
		"Files that git ignores and changes inside submodules are not merged. Nor are new secrets, dependencies, very large files and "+
		"links out of the worktree, unless the task needs one and your final message has the line `confirmed: PATH`.", w.Checkout, root)
	if w.Uncommitted {
		text.WriteString(" The user's uncommitted changes are in your files, where `git log -p` shows them and `git status` does not.")
	}
	if w.Hooks {
		text.WriteString(" The project's commit hooks must pass, so format and lint what you write as it does.")
	}
	if role == run.RoleTests {
		return text.String() + w.describeChecks(" The check is `%s` in %q.")
	}
	text.WriteString(w.describeChecks(" Your work merges only if `%s` passes in %q."))
	if w.HasTests {
		text.WriteString(" The tests for your brief are already written: change nothing in them but formatting, and if you find one wrong, call ask_director and say why.")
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
