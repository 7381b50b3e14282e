package cli

import (
	"time"

	"github.com/spf13/cobra"

	"troupe/internal/mcp"
)

func newMCPCmd(a *app) *cobra.Command {
	var maxWait time.Duration
	cmd := &cobra.Command{
		Use:     "mcp",
		Short:   "Serve the dsh_* tools to an MCP client, on the standard streams",
		Example: "  claude mcp add troupe -- troupe mcp --max-wait 25m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if maxWait <= 0 {
				return usagef("--max-wait must be above zero")
			}
			return mcp.Serve(cmd.Context(), a.stdin, a.stdout, a.stderr, maxWait)
		},
	}
	cmd.Flags().DurationVar(&maxWait, "max-wait", 25*time.Second, "answer every call within this `long`; keep it below the client's timeout")
	return cmd
}
