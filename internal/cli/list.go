package cli

import (
	"cmp"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
)

func newListCmd(a *app) *cobra.Command {
	var req api.ListRequest
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List this project's runs that are live, asking, unread or not yet landed",
		Example: "  troupe list\n  troupe list --all --json",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&req.All, "all", false, "list past runs too")
	a.jsonFlag(cmd, "the runs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		runs, err := call(cmd.Context(), a, api.List, req)
		switch {
		case err != nil:
			return err
		case a.json:
			a.printJSON(runs)
		case len(runs) == 0:
			a.print(api.NoActiveRuns)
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

func runTable(runs []api.Listed, now time.Time) table {
	t := table{{"RUN", "LABEL", "STATE", "AGE", "TOKENS", "DOING"}}
	for _, r := range runs {
		t.add(run.ShortID(r.ID), ansi.Truncate(cmp.Or(r.Label, kindName(r.Run)), 24, "…"), string(r.State),
			render.Span(now.Sub(r.Created)), r.Usage.Count(), r.Doing())
	}
	return t
}

// kindName stands in for a missing label.
func kindName(r run.Run) string {
	if r.Kind == run.KindWorker {
		return "-"
	}
	return "(" + string(r.Kind) + ")"
}
