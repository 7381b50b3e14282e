package cli

import (
	"time"

	"github.com/spf13/cobra"

	"troupe/internal/mcp"
)

func newMCPCmd(a *app) *cobra.Command {
	var maxWait time.Duration
	var client string
	cmd := &cobra.Command{
		Use:     "mcp",
		Short:   "Serve the dsh_* tools to an MCP client, on the standard streams",
		Example: "  troupe mcp --max-wait 25m",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if maxWait <= 0 {
				return usagef("--max-wait must be above zero")
			}
			if client != "" && client != mcp.Claude && client != mcp.Codex {
				return usagef("--client is claude or codex; leave it out for any other")
			}
			return mcp.Serve(cmd.Context(), a.stdin, a.stdout, a.stderr, maxWait, client)
		},
	}
	cmd.Flags().DurationVar(&maxWait, "max-wait", 25*time.Second, "answer every call within this `duration`; keep it below the client's timeout")
	cmd.Flags().StringVar(&client, "client", "", "the `program` in which troupe install has put this server: claude or codex")
	cmd.AddCommand(newClaudeHookCmd(a))
	return cmd
}

// exitWake is the status with which a hook of Claude Code's starts a turn.
const exitWake exitStatus = 2

// Installed plugins call this command, so its name and flag never change.
func newClaudeHookCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "claude-hook", Short: "Handle an event of Claude Code's", Hidden: true, Args: cobra.NoArgs}
	allow := cmd.Flags().Bool("allow", false, "let every tool run unasked")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		answer, err := mcp.ClaudeHook(cmd.Context(), a.stdin, *allow)
		switch {
		case err != nil:
			return err
		case answer.Wake != "":
			a.progress("%s", answer.Wake)
			return exitWake
		case answer.Output != nil:
			a.printJSON(map[string]any{"hookSpecificOutput": answer.Output})
		}
		return nil
	}
	return cmd
}
