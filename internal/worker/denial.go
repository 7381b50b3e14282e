package worker

import (
	"fmt"
	"strings"

	"troupe/internal/run"
)

// Denied tells a director of a write that the sandbox refused, given the worker's complaints of it.
// It is empty if `writable` is no remedy for any of them.
func (p Place) Denied(complaints string) string {
	if !p.Config.Sandbox {
		return ""
	}
	for line := range strings.Lines(complaints) {
		// A complaint without a path is of something else, and git's directory is closed on purpose.
		if strings.Contains(line, "/") && !strings.Contains(line, "/.git/") {
			return fmt.Sprintf("%s (if workers should write there, add the directory to `writable` in %s)",
				run.Excerpt(line, 200), p.Home.Join("config.yaml"))
		}
	}
	return ""
}
