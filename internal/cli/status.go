package cli

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/home"
	"troupe/internal/run"
)

// statusRows is how many entries of a section keep the status to a screen.
const statusRows = 4

func newStatusCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Sum up all projects: what needs you, what failed, what can land, what it cost",
		Example: "  troupe status\n  troupe status --since 72h --all\n  troupe status --json",
		Args:    cobra.NoArgs,
	}
	since := cmd.Flags().Duration("since", 24*time.Hour, "show runs that have been read if they ended or landed within this `duration`")
	all := cmd.Flags().Bool("all", false, "cut no section short")
	a.jsonFlag(cmd, "all of it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *since < 0 {
			return usagef("--since must not be negative")
		}
		report, err := look(cmd.Context(), a, api.Summarize, time.Now().Add(-*since))
		if err != nil {
			return err
		} else if a.json {
			a.printJSON(report)
			return nil
		}
		page := a.summaryPage(statusRows)
		if *all {
			page.rows = math.MaxInt
		}
		page.addReport(report)
		a.print(strings.Join(page.lines, "\n"))
		return nil
	}
	return cmd
}

func (a *app) summaryPage(rows int) *summaryPage {
	return &summaryPage{here: home.Project(a.daemon.Caller.Dir), rows: rows, width: terminalWidth()}
}

// waitAll marks outcomes as read only when all have ended, so that the wait which finds them so has the whole truth.
func (a *app) waitAll(ctx context.Context, until time.Time, here bool) error {
	w, err := call(ctx, a, api.WaitAll, api.WaitAllRequest{Since: time.Now(), Until: until, Here: here})
	switch {
	case err != nil && ctx.Err() != nil:
		a.progress("%s", api.WaitCancelledLine(""))
		return exitStillRunning
	case err != nil:
		return err
	case w.Runs == 0:
		return run.Errorf(run.InvalidRequest, "%s; start some with `troupe spawn`, or see what has ended with `troupe status`", api.NoActiveRuns)
	}
	receipts := w.Receipts
	if w.Receipts = nil; a.json {
		a.printJSON(w)
	} else {
		page := a.summaryPage(math.MaxInt)
		page.addSummary(w.Summary)
		a.print(strings.Join(append(page.lines, "Tokens: "+w.Usage.Count(), "Cost: "+w.Usage.Cost()), "\n"))
	}
	if a.printErr != nil {
		return a.printErr
	}
	a.acknowledgeReceipts(ctx, receipts)
	switch {
	case w.Expired:
		return exitStillRunning
	case len(w.NeedsYou)+len(w.Going) > 0:
		return exitQuestion
	case len(w.Failed)+len(w.Killed) > 0:
		return exitFailed
	}
	return nil
}
