package run

import "strings"

// IsSubAgent reports whether a director is a sub-agent of another, which may take over its runs at any time.
func IsSubAgent(director, of string) bool {
	return strings.HasPrefix(of, "claude:") && strings.HasPrefix(director, of+"/")
}
