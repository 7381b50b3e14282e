package cli

import (
	"context"

	"github.com/spf13/cobra"

	"troupe/internal/crew"
	"troupe/internal/daemon"
)

func newKillCmd(a *app) *cobra.Command {
	var req crew.KillRequest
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

func (a *app) kill(ctx context.Context, req crew.KillRequest) error {
	client, err := a.client()
	if err != nil {
		return err
	}
	client.LeaveInterrupted = true
	team := false
	if req.All { // a Lead would start its workers again
		if team, err = daemon.Call(ctx, client, daemon.StopTeam, daemon.None{}); err != nil {
			return err
		}
	}
	kills, err := daemon.Call(ctx, client, daemon.Kill, req)
	if err != nil {
		return err
	}
	if team {
		a.print("stopped the team; `troupe team --resume` goes on")
	} else if len(kills) == 0 {
		a.print(crew.NoActiveRuns)
	}
	var killed []string
	for _, kill := range kills {
		a.print(kill.Line())
		if kill.Killed() {
			killed = append(killed, kill.Run.ID)
		}
	}
	_, err = daemon.Call(ctx, client, daemon.Acknowledge, killed)
	return err
}
