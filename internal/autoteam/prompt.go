package autoteam

import (
	"fmt"
	"strings"

	"troupe/internal/run"
)

// prompt is what a session that has scored is told besides DSH's own.
func (l *Lead) prompt(readOnly bool) string {
	var parts []string
	if l.state.Decision == Team {
		parts = append(parts, leadPolicy)
	} else if !l.Terminal {
		return ""
	}
	parts = append(parts, l.describeChecks()...)
	switch {
	case readOnly && l.Terminal:
		parts = append(parts, shellForTests)
	case readOnly:
		parts = append(parts, readOnlyShell)
	}
	if l.Terminal {
		parts = append(parts, howToAsk)
	}
	switch l.Plan {
	case run.PlanWanted:
		parts = append(parts, planFirst)
	case run.PlanApproved:
		parts = append(parts, planApproved)
	}
	return strings.Join(parts, "\n")
}

func (l *Lead) describeChecks() (lines []string) {
	when := "when you have finished, and it must pass"
	if l.state.Decision == Team {
		when = "on each worker's work before that merges, so a spawn's check need only prove that brief"
	}
	for _, check := range [][3]string{{"The project's check", l.ProjectCheck(), "the project's root"}, {"The user's check", l.Check, "your directory"}} {
		if command := strings.TrimSpace(check[1]); command != "" {
			lines = append(lines, fmt.Sprintf("- %s is `%s`. troupe runs it from %s %s.", check[0], command, check[2], when))
		}
	}
	if len(lines) == 0 && l.state.Decision == Team {
		return []string{noCheck}
	}
	return lines
}
