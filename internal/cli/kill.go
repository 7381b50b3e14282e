package cli

import (
	"context"

	"troupe/internal/api"
	"troupe/internal/run"

	"github.com/spf13/cobra"
)

func newKillCmd(a *app) *cobra.Command {
	var req api.KillRequest
	cmd := &cobra.Command{
		Use:     "kill RUN|--all",
		Short:   "Stop a run and everything that it started; it can be resumed",
		Example: "  troupe kill docs\n  troupe kill --all",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&req.All, "all", false, "stop every run of this project, and its team")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if req.All == (len(args) == 1) {
			return usagef("give either RUN or --all")
		}
		if !req.All {
			req.Run = args[0]
		}
		return a.kill(cmd.Context(), req)
	}
	return cmd
}

func (a *app) kill(ctx context.Context, req api.KillRequest) error {
	conn, err := a.client()
	if err != nil {
		return err
	}
	conn.LeaveInterrupted = true
	kills, err := api.Kill.Call(ctx, conn, req)
	if err != nil {
		return err
	}
	if len(kills) == 0 {
		a.print(api.NoActiveRuns)
	}
	var killed []run.Run
	for _, kill := range kills {
		if a.print(kill.Line()); kill.Ended() {
			killed = append(killed, kill.Run)
		}
		if kill.Ended() && kill.Run.Kind == run.KindLead {
			a.print("stopped the team; `troupe team --resume` goes on")
		}
	}
	a.acknowledge(ctx, killed...)
	return nil
}
