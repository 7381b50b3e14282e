package worker

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Strict makes a setup or a check fail when any line of it does, or any part of a pipe. Left to itself the shell
// would pass `npm test | tail`, and `set -e` alone would pass `build && test` above another line.
func Strict(script string) string {
	options := "set -o pipefail; "
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return options + script // the shell says what is wrong
	}
	for i, statement := range slices.Backward(file.Stmts) {
		if at := statement.Pos(); i > 0 && at.Line() > file.Stmts[i-1].End().Line() {
			script = script[:at.Offset()] + "(exit $?) || exit; " + script[at.Offset():]
		}
	}
	if strings.Contains(strings.TrimSpace(script), "\n") {
		options += "set -e; "
	}
	return options + script
}
