package cli

import (
	"github.com/spf13/cobra"

	"troupe/internal/crew"
	"troupe/internal/daemon"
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
		default:
			for _, r := range runs {
				a.print(r.Line())
			}
		}
		return nil
	}
	return cmd
}
