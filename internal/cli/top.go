package cli

import (
	"os"

	"github.com/spf13/cobra"

	"troupe/internal/top"
)

func newTopCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "top",
		Short: "Watch and direct every worker, live",
		Long: "Watch every director and worker, live, with questions first. Select a worker to follow its\n" +
			"transcript, read its diff, answer, steer or kill it, or land its work. The last line shows the keys that apply.",
		Example: "  troupe top\n  NO_COLOR=1 troupe top",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !a.stdinTTY || !a.stdoutTTY || os.Getenv("TERM") == "dumb" {
				return usagef("top needs a terminal; without one, use `troupe list`")
			}
			conn, err := a.client()
			if err != nil {
				return err
			}
			return top.Run(cmd.Context(), conn, a.color())
		},
	}
}
