package cli

import (
	"cmp"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"troupe/internal/crew"
	"troupe/internal/daemon"
	"troupe/internal/run"
)

func newListCmd(a *app) *cobra.Command {
	var req crew.ListRequest
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List this project's runs that are live, asking or unread",
		Example: "  troupe list\n  troupe list --all --json",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&req.All, "all", false, "list past runs too")
	a.jsonFlag(cmd, "the runs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		runs, err := call(cmd.Context(), a, daemon.List, req)
		switch {
		case err != nil:
			return err
		case a.json:
			a.printJSON(runs)
		case len(runs) == 0:
			a.print(crew.NoActiveRuns)
		case a.stdoutTTY:
			a.printTable(runTable(runs, time.Now()))
		default:
			for _, r := range runs {
				a.print(r.Line())
			}
		}
		return nil
	}
	return cmd
}

func runTable(runs []crew.Listed, now time.Time) table {
	t := table{{"RUN", "LABEL", "STATE", "AGE", "TOKENS", "DOING"}}
	for _, r := range runs {
		t.add(run.ShortID(r.ID), ansi.Truncate(cmp.Or(r.Label, "-"), 24, "…"), string(r.State),
			run.Span(now.Sub(r.Created)), run.Count(r.Usage.Billed()), r.Doing())
	}
	return t
}
