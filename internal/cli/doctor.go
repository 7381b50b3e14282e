package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"troupe/internal/doctor"
	"troupe/internal/scratch"
)

func newDoctorCmd(a *app) *cobra.Command {
	o := doctor.Options{Progress: a.stderr, Report: func(f doctor.Finding) { a.print(f.Line()) }}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Prove that workers work on this machine and DSH, spending nothing",
		Long: "Prove that workers work on this machine and DSH. Real workers run against a built-in scripted model, on a\n" +
			"throwaway copy of your DSH profile that has none of your keys. Exit status 1 means that a check failed.",
		Example: "  troupe doctor\n  troupe doctor --live",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context(), o) },
	}
	cmd.Flags().BoolVar(&o.Live, "live", false, "also have your real model call a tool, in two small requests")
	return cmd
}

func (a *app) doctor(ctx context.Context, o doctor.Options) error {
	user, err := scratch.FindUser()
	if err != nil {
		return err
	}
	failures, err := doctor.Run(ctx, user, o)
	switch {
	case err != nil:
		return err
	case failures > 0:
		a.print(fmt.Sprintf("%d failed", failures))
		return exitFailed
	}
	a.print("nothing failed")
	return nil
}
