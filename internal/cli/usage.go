package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/run"
)

// topWorkers is how many workers the table names; the JSON has them all.
const topWorkers = 20

func newUsageCmd(a *app) *cobra.Command {
	var req api.UsageRequest
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Show tokens and dollars, and what became of each model's tasks",
		Example: "  troupe usage\n  troupe usage --days 30 --json",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().IntVar(&req.Days, "days", 7, "how many days to cover, today included")
	a.jsonFlag(cmd, "a row for each day, worker and model, and the evidence")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if req.Days < 1 || req.Days > 100_000 {
			return usagef("--days must be from 1 to 100000")
		}
		report, err := call(cmd.Context(), a, api.Usage, req)
		switch {
		case err != nil:
			return err
		case a.json:
			report.Spending = append([]api.Spending{}, report.Spending...)
			a.printJSON(report)
		default:
			a.print(renderUsage(report))
		}
		return nil
	}
	return cmd
}

type subtotal struct {
	name  string
	usage run.Usage
}

func renderUsage(report api.UsageReport) string {
	var text strings.Builder
	section := func(heading string, rows []subtotal) {
		t := table{{heading, "INPUT", "CACHED", "OUTPUT", "COST"}}
		for _, row := range rows {
			u := row.usage
			t.add(row.name, u.Mark(fmt.Sprint(u.Input)), fmt.Sprint(u.Cached), u.Mark(fmt.Sprint(u.Output)), u.Cost())
		}
		text.WriteString(strings.Join(t.lines(0), "\n") + "\n\n")
	}
	if spending := report.Spending; len(spending) > 0 {
		section("DAY", subtotals(spending, func(s api.Spending) string { return s.Day }))
		section("PROJECT", dearestFirst(subtotals(spending, func(s api.Spending) string { return s.Project })))
		workers := dearestFirst(subtotals(spending, func(s api.Spending) string {
			return strings.TrimSpace(run.ShortID(s.Worker) + " " + s.Label)
		}))
		if len(workers) > topWorkers {
			rest := subtotal{name: fmt.Sprintf("%d others", len(workers)-topWorkers)}
			for _, other := range workers[topWorkers:] {
				rest.usage = rest.usage.Plus(other.usage)
			}
			workers = append(workers[:topWorkers], rest)
		}
		section("WORKER", workers)
		section("MODEL", dearestFirst(subtotals(spending, func(s api.Spending) string { return s.Model })))
	}
	text.WriteString(renderEvidence(report.Evidence))
	if slices.ContainsFunc(report.Spending, func(s api.Spending) bool { return !s.Usage.Known() }) {
		text.WriteString("unknown: there was no price when the request was made; the setting `prices` gives one\n")
	}
	if slices.ContainsFunc(report.Spending, func(s api.Spending) bool { return s.Usage.Estimated }) {
		text.WriteString("~ includes an estimate, for a provider that reported no usage\n")
	}
	return text.String() + "today: " + renderToday(report.Day)
}

func renderToday(d api.Day) string {
	switch cost := d.TodayUsage.CostInWords(); {
	case d.DayBudgetUSD > 0:
		return fmt.Sprintf("%s of a budget of %s, for %d tokens of input and output", d.TodayUsage.Cost(), d.DayBudgetUSD, d.Today)
	case d.DayBudget > 0:
		return fmt.Sprintf("%d of a budget of %d tokens of input and output; %s", d.Today, d.DayBudget, cost)
	default:
		return fmt.Sprintf("%d tokens of input and output, with no budget; %s", d.Today, cost)
	}
}

// subtotals adds up spending by name, in order of first appearance.
func subtotals(spending []api.Spending, nameOf func(api.Spending) string) []subtotal {
	var rows []subtotal
	index := map[string]int{}
	for _, spent := range spending {
		name := nameOf(spent)
		if _, seen := index[name]; !seen {
			index[name], rows = len(rows), append(rows, subtotal{name: name})
		}
		rows[index[name]].usage = rows[index[name]].usage.Plus(spent.Usage)
	}
	return rows
}

func dearestFirst(rows []subtotal) []subtotal {
	slices.SortStableFunc(rows, func(a, b subtotal) int {
		return cmp.Or(cmp.Compare(b.usage.Money, a.usage.Money), cmp.Compare(b.usage.Billed(), a.usage.Billed()))
	})
	return rows
}
