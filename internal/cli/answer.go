package cli

import (
	"github.com/spf13/cobra"

	"troupe/internal/api"
)

func newAnswerCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "answer RUN TEXT",
		Short:   "Answer a worker's question, which starts its next run",
		Example: "  troupe answer docs \"keep the old heading\" && troupe wait docs",
		Args:    needs("RUN", "TEXT"),
	}
	a.jsonFlag(cmd, "the new run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" {
			return usagef("RUN is empty")
		}
		text, err := a.text(cmd.Context(), args[1])
		if err != nil {
			return err
		}
		started, err := a.spawn(cmd.Context(), api.SpawnRequest{Answers: args[0], Task: text})
		if err == nil {
			a.printStarted(started, started.AnswerLine())
		}
		return err
	}
	return cmd
}
