package cli

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"troupe/internal/api"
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
		if a.json {
			runs, err := call(cmd.Context(), a, api.List, req)
			if err == nil {
				a.printJSON(runs)
			}
			return err
		}
		rows, err := call(cmd.Context(), a, api.ListText, api.ListTextRequest{ListRequest: req, Table: a.stdoutTTY})
		switch {
		case err != nil:
			return err
		case len(rows) == 0:
			a.print(api.NoActiveRuns)
		case a.stdoutTTY:
			for _, cells := range rows {
				cells[1] = ansi.Truncate(cells[1], 24, "…")
			}
			a.printTable(append(table{{"RUN", "LABEL", "STATE", "AGE", "TOKENS", "DOING"}}, rows...))
		default:
			a.print(strings.Join(slices.Concat(rows...), "\n"))
		}
		return nil
	}
	return cmd
}
