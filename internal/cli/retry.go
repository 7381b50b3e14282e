package cli

import (
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"troupe/internal/api"
)

func newRetryCmd(a *app) *cobra.Command {
	var req api.RetryRequest
	cmd := &cobra.Command{
		Use:   "retry RUN|--failed",
		Short: "Pick up where a run failed, with the runs that failed because of it",
		Long: "Pick up where a run failed or was killed, with the runs that failed because of it, under the current settings.\n" +
			"A worker that never read its brief gets it, and one that was cut off goes on.\n" +
			"Finished work is checked again, which costs no model request if it passes. It returns at once.",
		Example: "  troupe retry parser && troupe wait parser\n  troupe retry --failed\n  troupe retry docs --timeout 30m",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	failed := flags.Bool("failed", false, "retry each of this project's workers whose last run ended in an error")
	since := flags.Duration("since", 24*time.Hour, "with --failed, also take failures that have been read, if newer than this `duration`")
	flags.StringVar(&req.Label, "label", "", "another `name` for the worker")
	flags.StringVar(&req.ModelSpec, "model", "", "another model, as `provider/model[:effort]`")
	flags.DurationVar(&req.Timeout, "timeout", 0, "another time limit, as a `duration`")
	flags.StringVar(&req.Check, "check", "", "another `command` in place of the run's own check")
	flags.StringVar(&req.On, "on", "", "work only on this `machine`; local is this one")
	a.jsonFlag(cmd, "the new runs")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case *failed == (len(args) == 1):
			return usagef("give either RUN or --failed")
		case flags.Changed("since") && (!*failed || *since < 0):
			return usagef("--since goes with --failed, and must not be negative")
		case flags.Changed("timeout") && req.Timeout <= 0:
			return usagef("--timeout must be above zero")
		case flags.Changed("check") && req.Check == "":
			return usagef("--check needs a command")
		case *failed && req.Label+req.Check != "":
			return usagef("--label and --check are for one RUN")
		}
		if req.Run, err = optionalRun(args); err != nil {
			return err
		}
		req.RequestID, req.Since = uuid.NewString(), time.Now().Add(-*since)
		retried, err := call(cmd.Context(), a, api.Retry, req)
		if err == nil && a.json {
			a.printJSON(retried)
		} else if err == nil {
			a.print(retried.Text())
		}
		return err
	}
	return cmd
}
