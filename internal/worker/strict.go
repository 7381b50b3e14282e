package worker

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"troupe/internal/render"
)

// Strict makes a setup or a check fail when any line of it does, or any part of a pipe. Left to itself the shell
// would pass `npm test | tail`, and `set -e` alone would pass `build && test` above another line.
func Strict(script string) string {
	options := "set -o pipefail; "
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return options + script // the shell says what is wrong
	}
	if strings.Contains(strings.TrimSpace(script), "\n") {
		options += "set -e; line_passed() { return; }; "
	}
	parts, copied := []string{options}, uint(0)
	for i, statement := range file.Stmts {
		if at := statement.Pos(); i > 0 && at.Line() > file.Stmts[i-1].End().Line() {
			parts, copied = append(parts, script[copied:at.Offset()], "line_passed || exit; "), at.Offset()
		}
	}
	return strings.Join(parts, "") + script[copied:]
}

// bashArgs run a script of any length, though Linux takes no argument of over 128 KiB.
func bashArgs(script string) []string {
	const most = 100 << 10
	if len(script) <= most {
		return []string{"bash", "-c", script}
	}
	args := []string{"bash", "-c", `eval "set --; $(printf %s "$@")"`, "bash"}
	for script != "" {
		part := render.Cut(script, most)
		args, script = append(args, part), script[len(part):]
	}
	return args
}
