package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"troupe/internal/api"
)

func newAnswerCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "answer RUN TEXT",
		Short:   "Answer a worker's question, which starts its next run",
		Example: "  troupe answer docs \"keep the old heading\" && troupe wait docs\n  troupe answer parser --accept",
	}
	accept := cmd.Flags().Bool("accept", false, "merge work that is held, in place of a TEXT")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *accept && len(args) == 1 {
			return nil
		}
		return needs("RUN", "TEXT")(cmd, args)
	}
	a.jsonFlag(cmd, "the new run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" {
			return usagef("RUN is empty")
		}
		text, err := a.text(cmd.Context(), strings.Join(args[1:], ""))
		if err != nil {
			return err
		}
		started, err := a.spawn(cmd.Context(), api.SpawnRequest{Answers: args[0], Task: text, Accept: *accept})
		if err == nil {
			a.printStarted(started, started.AnswerLine())
		}
		return err
	}
	return cmd
}
