package cli

import (
	"context"

	"github.com/spf13/cobra"

	"troupe/internal/demo"
	"troupe/internal/scratch"
)

func newDemoCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch workers at work, with no API key",
		Long: "Watch real DSH workers change a throwaway repository. The model is scripted, so no key is needed and\n" +
			"nothing is spent. If you have no DSH, troupe first installs its own.",
		Example: "  troupe demo\n  troupe demo team\n  troupe demo escalate",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context(), demo.Workers) },
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "team",
		Short:   "Watch a Lead run a team, with no API key",
		Example: "  troupe demo team",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context(), demo.Team) },
	}, &cobra.Command{
		Use:     "escalate",
		Short:   "Watch tests written first, an escalation and a review, with no API key",
		Example: "  troupe demo escalate",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context(), demo.Escalate) },
	})
	return cmd
}

func (a *app) demo(ctx context.Context, chosen demo.Demo) error {
	user, err := scratch.FindUser()
	if err != nil {
		return err
	}
	return demo.Run(ctx, user, chosen, demo.Output{
		Out: a.stdout, Progress: a.stderr, Paced: a.stdoutTTY, Color: a.color(),
	})
}
