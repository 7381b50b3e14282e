package cli

import (
	"github.com/spf13/cobra"

	"troupe/internal/api"
)

func newGCCmd(a *app) *cobra.Command {
	var req api.GCRequest
	cmd := &cobra.Command{
		Use:   "gc [--force [RUN]]",
		Short: "Remove this project's worktrees that hold no work, and say why the others stay",
		Long: "Remove this project's worktrees that hold no work, and say why the others stay.\n" +
			"It also removes, for all projects, history that is over 30 days old and that nothing needs.",
		Example: "  troupe gc\n  troupe gc --force parser",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if req.Run, err = optionalRun(args); err != nil {
				return err
			} else if req.Run != "" && !req.Force {
				return usagef("a RUN goes with --force; without it, gc takes every worktree that holds nothing")
			}
			swept, err := call(cmd.Context(), a, api.GC, req)
			if err == nil && len(swept) == 0 {
				a.print("nothing to clean up")
			}
			for _, s := range swept {
				a.print(s.Line())
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, "also delete ignored and left-out files that keep a landed or dropped worker's worktree: RUN's, or all")
	return cmd
}
