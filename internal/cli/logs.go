package cli

import (
	"context"

	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/run"
)

func newLogsCmd(a *app) *cobra.Command {
	req := api.LogsRequest{Earlier: true}
	var full bool
	cmd := &cobra.Command{
		Use:     "logs RUN",
		Short:   "Print a worker's transcript, up to and including a run",
		Example: "  troupe logs docs\n  troupe logs -f docs",
		Args:    needs("RUN"),
	}
	cmd.Flags().BoolVarP(&req.Follow, "follow", "f", false, "keep printing until the run ends")
	cmd.Flags().BoolVar(&full, "full", false, "print all of each output and edit, not only its ends")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Run = args[0]
		err := a.readLogs(cmd.Context(), req, func(e run.Entry) { a.print(e.Render(full)) })
		if req.Follow && cmd.Context().Err() != nil {
			return nil
		}
		return err
	}
	return cmd
}

func (a *app) readLogs(ctx context.Context, req api.LogsRequest, show func(run.Entry)) error {
	conn, err := a.client()
	if err != nil {
		return err
	}
	return conn.ReadLogs(ctx, req, show)
}
