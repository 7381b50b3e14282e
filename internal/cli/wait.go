package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/install"
	"troupe/internal/run"
)

func newWaitCmd(a *app) *cobra.Command {
	var limit time.Duration
	cmd := &cobra.Command{
		Use:     "wait [RUN]",
		Short:   "Wait for a run's outcome, for the next one, or for all",
		Example: "  troupe wait docs\n  troupe wait --timeout 30s --json\n  troupe wait --all --here && troupe land",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().DurationVar(&limit, "timeout", 0, "give up after this `duration`, leaving the run alone; 0 only looks")
	all := cmd.Flags().Bool("all", false, "wait for the shell's runs in all projects, and sum them up")
	here := cmd.Flags().Bool("here", false, "with --all, leave out other projects")
	a.jsonFlag(cmd, "the envelope, or the summary of all,")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := optionalRun(args)
		if err != nil {
			return err
		}
		req := api.WaitRequest{Run: name, OnBlocked: true}
		if limit < 0 {
			return usagef("--timeout must not be negative")
		}
		if cmd.Flags().Changed("timeout") {
			req.Until = time.Now().Add(limit)
		}
		switch {
		case *all && name != "":
			return usagef("give RUN or --all, not both")
		case *here && !*all:
			return usagef("--here goes with --all")
		case *all:
			return explainSandbox(a.waitAll(cmd.Context(), req.Until, *here))
		}
		return explainSandbox(a.wait(cmd.Context(), req))
	}
	return cmd
}

// explainSandbox says what to allow when it is a client's sandbox, not a worker's, that keeps this command from the daemon.
func explainSandbox(err error) error {
	if !client.IsSandboxed(err) {
		return err
	}
	switch {
	case os.Getenv("CODEX_THREAD_ID") != "":
		return run.Errorf(run.InvalidRequest, "Codex's sandbox keeps this command from troupe's daemon. Call dsh_wait instead, or have the user "+
			"run `troupe install codex`, which puts %s in ~/.codex/rules/troupe.rules; then run it alone, with no pipe or redirection", install.CodexRule)
	case os.Getenv("CLAUDECODE") != "":
		return run.Errorf(run.InvalidRequest, "Claude Code's sandbox keeps this command from troupe's daemon. Call dsh_wait instead, or have the user "+
			`add {"sandbox": {"excludedCommands": ["troupe wait *"]}} to ~/.claude/settings.json; then run it alone, with no pipe or redirection`)
	}
	return err
}

func (a *app) wait(ctx context.Context, req api.WaitRequest) error {
	waited, err := call(ctx, a, api.Wait, req)
	switch {
	case err != nil && ctx.Err() != nil:
		a.progress("%s", api.WaitCancelledLine(req.Run))
		return exitStillRunning
	case err != nil:
		return err
	case waited.Outcome != nil:
		if req.Run == "" {
			a.progress("⟨%s⟩ %s", waited.Outcome.Run.Name(), waited.Outcome.Run.ID)
		}
		return a.report(ctx, *waited.Outcome)
	case len(waited.Questions) > 0:
		asker := waited.Questions[0]
		a.progress("%s waits for ⟨%s⟩ %s, which asks:", waited.Going[0].Name(), asker.Run.Name(), asker.Run.ID)
		return a.report(ctx, asker)
	case len(waited.Going) == 0 && os.Getenv("CODEX_THREAD_ID")+os.Getenv("CLAUDECODE") != "":
		return run.Errorf(run.InvalidRequest, "%s of the shell's; for a worker that dsh_spawn started, call dsh_wait, or name its run", api.NoActiveRuns)
	case len(waited.Going) == 0:
		return run.Errorf(run.InvalidRequest, "%s; start one with `troupe spawn`, or name one that has ended", api.NoActiveRuns)
	case a.json:
		a.printJSON(map[string]any{"v": run.EnvelopeVersion, "runId": waited.Going[0].ID, "status": waited.Going[0].State})
	default:
		a.print(waited.GoingLine())
	}
	return exitStillRunning
}

// report prints an outcome, and only then marks it as read.
func (a *app) report(ctx context.Context, outcome api.Outcome) error {
	r, envelope := outcome.Run, outcome.Envelope
	if a.json {
		a.printJSON(envelope)
	} else {
		a.print(envelope.Text())
	}
	if a.printErr != nil {
		return a.printErr
	}
	a.acknowledge(ctx, r)
	switch {
	case envelope.Status == run.Completed:
		return nil
	case r.Asking():
		a.progress("to answer: troupe answer %s TEXT", run.ShortID(r.ID))
		if envelope.Held {
			a.progress("to read the work: troupe diff %[1]s; to merge it: troupe answer %[1]s --accept", run.ShortID(r.ID))
		}
		return exitQuestion
	case envelope.Status == run.NeedInput:
		a.progress("already answered; the worker went on as %s", r.Next)
		return exitQuestion
	case r.Kind == run.KindLead:
		a.progress("to go on: troupe team --resume")
	case r.Kind == run.KindWorker && (envelope.Error == nil || envelope.Error.Code != run.DependencyFailed): // that names the run to retry
		a.progress("to retry: troupe retry %s", run.ShortID(r.ID))
		if r.HasSession {
			a.progress("to resume: troupe run --resume %s \"go on\"", run.ShortID(r.ID))
		}
	}
	return exitFailed
}

// acknowledge marks as read the outcomes that the user has been shown.
func (a *app) acknowledge(ctx context.Context, shown ...run.Run) {
	var receipts []run.Receipt
	for _, r := range shown {
		receipts = append(receipts, r.Receipt())
	}
	a.acknowledgeReceipts(ctx, receipts)
}

func (a *app) acknowledgeReceipts(ctx context.Context, receipts []run.Receipt) {
	if _, err := call(context.WithoutCancel(ctx), a, api.Acknowledge, receipts); err != nil {
		a.progress("the outcome stays listed as unread: %v", err)
	}
}
