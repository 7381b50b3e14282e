package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"troupe/internal/api"
	"troupe/internal/render"
)

// summaryPage is a summary as a person reads it.
type summaryPage struct {
	// here is the project that needs no naming.
	here string
	// rows bounds a section's entries, and width, unless it is zero, the lines that are no command.
	rows, width int
	lines       []string
}

func (p *summaryPage) add(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if p.width > 0 {
		line = ansi.Truncate(line, 2*p.width, "…")
	}
	p.lines = append(p.lines, line)
}

func (p *summaryPage) addReport(r api.Report) {
	if p.addSummary(r.Summary); len(p.lines) == 0 {
		p.add("Nothing needs you, and nothing is running.")
	}
	if len(r.Flakes) > 0 {
		p.add("Flaky checks (%d)", len(r.Flakes))
	}
	for _, flake := range r.Flakes[:min(len(r.Flakes), p.rows)] {
		p.add("  %s%s: %s", render.Excerpt(flake.Command, 80), p.in(flake.Project), times(flake.Count))
	}
	budget := ""
	if r.DayBudget > 0 {
		budget = " of " + render.Count(r.DayBudget)
	}
	p.add("Tokens: %s%s today, %s yesterday", render.Count(r.Today), budget, render.Count(r.Yesterday))
	p.add("Cost: %s today, %s yesterday", r.TodaysCost(), r.YesterdayUsage.Cost())
	for _, warning := range r.Warnings {
		p.add("warning: %s", warning)
	}
}

func times(count int) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprint(count, " times")
}

func (p *summaryPage) addSummary(s api.Summary) {
	p.addSection("Needs you", s.NeedsYou)
	p.addSection("Failed", s.Failed)
	p.addSection("Waits to land", s.ToLand)
	p.addSection("Notes", s.Notes)
	p.addNames("Live", s.Going)
	p.addPauses(s.Going)
	p.addNames("Landed", s.Landed)
	p.addNames("Done, with nothing to land", s.Done)
	p.addNames("Killed", s.Killed)
}

// addSection gives one entry to the items that say the same and have one command, so that an outage does not fill the screen.
func (p *summaryPage) addSection(title string, items []api.Item) {
	if len(items) == 0 {
		return
	}
	p.add("%s (%d)", title, len(items))
	groups := groupBy(items, func(item api.Item) string {
		if item.Together == "" && item.Command != "" {
			return item.RunID
		}
		return item.Project + "\x00" + item.Text
	})
	left := len(items)
	for _, group := range groups[:min(len(groups), p.rows)] {
		first, command := group[0], group[0].Command
		if left -= len(group); len(group) > 1 {
			command = first.Together
		}
		p.add("  %s: %s", p.names(group), first.Text)
		if command != "" {
			p.lines = append(p.lines, "    "+strings.ReplaceAll(render.Printable(command), "\n", "\ufffd"))
		}
	}
	if left > 0 {
		p.add("  and %d more: troupe status --all", left)
	}
}

// addPauses says why live runs are not getting on.
func (p *summaryPage) addPauses(going []api.Item) {
	groups := groupBy(going, func(item api.Item) string { return item.Project + "\x00" + item.Text })
	groups = slices.DeleteFunc(groups, func(group []api.Item) bool { return !strings.HasPrefix(group[0].Text, api.PausedUntil) })
	for _, group := range groups[:min(len(groups), p.rows)] {
		p.add("  %s: %s", p.names(group), group[0].Text)
	}
}

// addNames is a section of one line.
func (p *summaryPage) addNames(title string, items []api.Item) {
	var projects []string
	groups := groupBy(items, func(item api.Item) string { return item.Project })
	for _, group := range groups[:min(len(groups), p.rows)] {
		projects = append(projects, p.names(group))
	}
	if len(groups) > len(projects) {
		projects = append(projects, "…")
	}
	if len(items) > 0 {
		p.add("%s (%d): %s", title, len(items), strings.Join(projects, "; "))
	}
}

// names are those of items of one project.
func (p *summaryPage) names(items []api.Item) string {
	var names []string
	for _, item := range items[:min(len(items), p.rows)] {
		names = append(names, render.List([]string{ansi.Truncate(item.Name, 40, "…")}))
	}
	text := strings.Join(names, ", ")
	if more := len(items) - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text + p.in(items[0].Project)
}

func (p *summaryPage) in(project string) string {
	if project == p.here {
		return ""
	}
	return " in " + render.List([]string{filepath.Base(project)})
}

// groupBy keeps the order of first appearance.
func groupBy(items []api.Item, keyOf func(api.Item) string) (groups [][]api.Item) {
	var keys []string
	for _, item := range items {
		key := keyOf(item)
		if i := slices.Index(keys, key); i >= 0 {
			groups[i] = append(groups[i], item)
		} else {
			keys, groups = append(keys, key), append(groups, []api.Item{item})
		}
	}
	return groups
}
