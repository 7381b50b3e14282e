package cli

import (
	"fmt"
	"strings"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
)

// renderEvidence has a table for each project. Its rows are in the order of their projects.
func renderEvidence(rows []api.Evidence) string {
	var text strings.Builder
	for len(rows) > 0 {
		project := rows[0].Project
		t := table{{"FIRST MODEL", "FIRST TRY", "REPAIRED", "ESCALATED", "HELD", "DROPPED", "FAILED", "UNCHANGED", "PER MERGE"}}
		for ; len(rows) > 0 && rows[0].Project == project; rows = rows[1:] {
			e := rows[0]
			cells := []string{e.Model}
			for _, count := range []int{e.FirstTry, e.Repaired, e.Escalated, e.Held, e.Dropped, e.Failed, e.Unchanged} {
				cells = append(cells, fmt.Sprint(count))
			}
			t.add(append(cells, perMerge(e))...)
		}
		fmt.Fprintf(&text, "Tasks in %s\n%s\n\n", render.List([]string{project}), strings.Join(t.lines(0), "\n"))
	}
	return text.String()
}

func perMerge(e api.Evidence) string {
	if e.Merged() == 0 {
		return "-"
	}
	share := e.Usage
	share.Money /= run.Money(e.Merged())
	return share.Cost()
}
