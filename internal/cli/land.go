package cli

import (
	"context"

	"troupe/internal/api"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
)

func newLandCmd(a *app) *cobra.Command {
	var req api.LandRequest
	cmd := &cobra.Command{
		Use:   "land [RUN]",
		Short: "Bring merged work onto the branch that it started from",
		Long: "Bring merged work onto the branch that it started from, checking it again if that branch has moved.\n" +
			"It never overwrites a change of yours, and pushes only with --pr.\n" +
			"RUN picks the integration branch that holds that run, or a Lead's team's work.",
		Example: "  troupe diff && troupe land\n  troupe land --only parser\n  troupe land --pr parser\n  troupe land --squash && git commit",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&req.Squash, "squash", false, "only stage the change, for a commit of your own")
	cmd.Flags().BoolVar(&req.Only, "only", false, "land just RUN's worker and those that it waited for, checked without the rest")
	cmd.Flags().StringVar(&req.Retire, "retire", "", "land without the own check of this `RUN`, which later work has made obsolete")
	pr := cmd.Flags().Bool("pr", false, "also push the branch, and open or update its pull request through gh")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if req.Only && len(args) == 0 {
			return usagef("--only needs a run's id or label")
		}
		if req.Run, err = optionalRun(args); err != nil {
			return err
		}
		req.RequestID = uuid.NewString()
		if *pr {
			return a.landAndPropose(cmd.Context(), req)
		}
		return startAndFollow(cmd.Context(), a, api.Land, req)
	}
	return cmd
}

func newDropCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "drop RUN",
		Short:   "Take a worker's unlanded work back out; a ref keeps it",
		Example: "  troupe drop parser",
		Args:    needs("RUN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return startAndFollow(cmd.Context(), a, api.Drop, api.DropRequest{RequestID: uuid.NewString(), Run: args[0]})
		},
	}
}

// startAndFollow begins a landing or a drop, and stays with it as with a run.
func startAndFollow[P any](ctx context.Context, a *app, method api.Method[P, api.Accepted], req P) error {
	accepted, err := call(ctx, a, method, req)
	if err != nil {
		return err
	}
	if accepted.RunID == "" {
		a.print(accepted.Text)
		a.pointAtWork(ctx)
		return nil
	}
	outcome, err := a.follow(ctx, accepted.RunID)
	if err != nil {
		return err
	}
	return a.report(ctx, outcome)
}

// pointAtWork follows an empty diff or landing, which could read as if the newest run's work were lost.
func (a *app) pointAtWork(ctx context.Context) {
	runs, _ := call(ctx, a, api.List, api.ListRequest{All: true}) // only a hint
	if len(runs) == 0 {
		return
	}
	if where := api.WhereWorkIs(runs[len(runs)-1].Run); where != "" && !runs[len(runs)-1].Held && runs[len(runs)-1].Kind.HasModel() {
		a.progress("%s", where)
	}
}
