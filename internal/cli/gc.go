package cli

import (
	"github.com/spf13/cobra"

	"troupe/internal/api"
)

func newGCCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "gc",
		Short: "Remove this project's worktrees that hold no work, and say why the others stay",
		Long: "Remove this project's worktrees that hold no work, and say why the others stay.\n" +
			"It also removes, for all projects, history that is over 30 days old and that nothing needs.",
		Example: "  troupe gc",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			swept, err := call(cmd.Context(), a, api.GC, api.None{})
			if err == nil && len(swept) == 0 {
				a.print("nothing to clean up")
			}
			for _, s := range swept {
				a.print(s.Line())
			}
			return err
		},
	}
}
