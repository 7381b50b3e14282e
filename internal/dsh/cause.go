package dsh

import (
	"slices"
	"strings"
)

// Cause picks the line of a failed DSH's output that says why, or nothing.
// Where a plugin would not load, the first error says only that, and the reason comes further down.
func Cause(lines []string) string {
	for _, mark := range []string{"Error: failed to import loader entry", "Error: "} {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, mark) })
		if i < 0 {
			continue
		}
		cause := strings.TrimSpace(lines[i])
		if strings.Contains(cause, "module 'node:") {
			cause += ", so the Node that runs this DSH is too old for it"
		}
		return cause
	}
	return ""
}
