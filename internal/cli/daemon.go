package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/home"
)

func newDaemonCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "daemon status|stop",
		Short:   "Look at or stop the daemon, which starts and exits by itself",
		Example: "  troupe daemon status\n  troupe daemon stop",
		RunE:    func(*cobra.Command, []string) error { return usagef("say status or stop") },
	}
	status := &cobra.Command{
		Use:     "status",
		Short:   "Show the daemon and its DSH hosts, without starting it",
		Example: "  troupe daemon status --json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.daemonStatus(cmd.Context()) },
	}
	a.jsonFlag(status, "the status")
	cmd.AddCommand(status, &cobra.Command{
		Use:     "stop",
		Short:   "Stop the daemon; live runs go on when their director next connects",
		Example: "  troupe kill --all && troupe daemon stop",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.daemonStop(cmd.Context()) },
	})
	return cmd
}

func (a *app) daemonStatus(ctx context.Context) error {
	troupeHome, err := home.Open()
	if err != nil {
		return err
	}
	status, err := client.Inspect(ctx, troupeHome)
	switch {
	case errors.Is(err, client.ErrNotRunning) && a.json:
		a.printJSON(api.DaemonStatus{Hosts: []api.HostStatus{}})
	case errors.Is(err, client.ErrNotRunning):
		a.print(err.Error())
	case err != nil:
		return err
	case a.json:
		a.printJSON(status)
	default:
		a.print(fmt.Sprintf("daemon pid=%d runs=%d", status.PID, status.Runs))
		for _, host := range status.Hosts {
			a.print(fmt.Sprintf("host pid=%d", host.PID))
		}
		if status.Watchdog != 0 {
			a.print(fmt.Sprintf("watchdog pid=%d", status.Watchdog))
		}
	}
	return nil
}

func (a *app) daemonStop(ctx context.Context) error {
	troupeHome, err := home.Open()
	if err != nil {
		return err
	}
	switch err := client.Stop(ctx, troupeHome); {
	case errors.Is(err, client.ErrNotRunning):
		a.print(err.Error())
	case err != nil:
		return err
	default:
		a.print("stopped the daemon")
	}
	return nil
}
