package top

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
)

// summary is the first line: how many workers are in each state that calls for attention, and today's budget.
func (b *board) summary(width int) line {
	counts := make([]int, len(states))
	for _, w := range b.workers {
		if !w.Settled() && w.State != run.Completed && w.State != run.Killed {
			counts[w.rank()]++
		}
	}
	start := line{{bold, "troupe"}}
	for i, s := range states {
		if counts[i] > 0 {
			start = append(start, span{s.style, fmt.Sprintf("  %d %s", counts[i], s.state)})
		}
	}
	return apart(start, b.budget(width-start.width()), width)
}

// budget has a gauge where there is room for one.
func (b *board) budget(room int) line {
	const cells = 10
	tokens, cost := render.Count(b.Today), b.TodayUsage.CostInWords()
	var spent, limit, other string
	var share float64
	switch {
	case b.DayBudgetUSD > 0:
		spent, limit, other = b.TodayUsage.Cost(), b.DayBudgetUSD.String(), tokens+" tokens"
		share = min(float64(b.TodayUsage.Money)/float64(b.DayBudgetUSD), 1)
	case b.DayBudget > 0:
		spent, limit, other = tokens, render.Count(b.DayBudget), cost
		share = min(float64(b.Today)/float64(b.DayBudget), 1)
	default:
		return line{{plain, "today " + tokens + " tokens, " + cost}}
	}
	style := green
	switch {
	case share == 1:
		style = red
	case share >= 0.8:
		style = yellow
	}
	budget := line{{style, "today " + spent}, {plain, " of " + limit}}
	if other = " (" + other + ")"; b.TodayUsage.Tokens() > 0 && room > budget.width()+len(other)+1 {
		budget = append(budget, span{plain, other})
	}
	if room <= budget.width()+cells+2 {
		return budget
	}
	used := int(share * cells)
	return append(budget, span{style, " " + strings.Repeat("█", used)}, span{faint, strings.Repeat("░", cells-used)})
}

// mergeQueue is the second line: the work on its way to an integration branch, and the work that waits there.
func (b *board) mergeQueue(width int) line {
	var merging []string
	for _, w := range b.workers {
		if w.State == run.Merging {
			merging = append(merging, w.Name())
		}
	}
	queue := line{{faint, "merge queue  "}}
	merged := mergedNames(b.Unlanded...)
	if len(merging) == 0 {
		queue = append(queue, span{faint, "empty"})
	} else {
		queue = append(queue, span{magenta, ansi.Truncate(flat(counted(merging, "merging")), width/2, "…")})
	}
	if len(merged) > 0 {
		queue = append(queue, span{faint, " → "}, span{green, counted(merged, "to land")})
	}
	return queue
}

func counted(names []string, what string) string {
	return fmt.Sprintf("%d %s: %s", len(names), what, render.List(names))
}

func mergedNames(branches ...api.Unlanded) (names []string) {
	for _, work := range branches {
		for _, merged := range work.Merges {
			names = append(names, merged.Name)
		}
	}
	return names
}

// about is the rule above a worker's details: who it is, and whose.
func (b *board) about(w worker, width int) line {
	facts := " " + run.ShortID(w.ID) + " · " + b.directorName(w.director())
	if w.Model.Name != "" {
		facts += " · " + w.Model.Name
	}
	return rule(line{{bold, w.called()}, {faint, facts}}, b.position(), width)
}

func rule(start line, end string, width int) line {
	start = append(append(line{{faint, "─ "}}, start...), span{plain, " "})
	tail := line{{faint, end + " ─"}}
	dashes := strings.Repeat("─", max(width-start.width()-tail.width()-1, 0))
	return apart(append(start, span{faint, dashes}), tail, width)
}
