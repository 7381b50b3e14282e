package cli

import (
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/run"
)

func newSendCmd(a *app) *cobra.Command {
	var interrupt bool
	cmd := &cobra.Command{
		Use:   "send RUN TEXT",
		Short: "Steer a worker while it runs",
		Long: "Steer a worker while it runs. \"sent\" means that the text is in its context; \"pending\" that it is stored,\n" +
			"and will be read before the run can complete or ask.",
		Example: "  troupe send docs \"leave the changelog alone\"",
		Args:    needs("RUN", "TEXT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.text(cmd.Context(), args[1])
			if err != nil {
				return err
			}
			sent, err := call(cmd.Context(), a, api.Send, api.SendRequest{RequestID: uuid.NewString(), Run: args[0], Text: text, Interrupt: interrupt})
			if err != nil {
				return err
			}
			a.print(sent.Line())
			if sent.Delivery != api.Lost {
				return nil
			}
			a.progress("see how it ended: troupe wait %s", run.ShortID(sent.RunID))
			return exitFailed
		},
	}
	cmd.Flags().BoolVar(&interrupt, "interrupt", false, "stop its current command, and give it the output so far with the text")
	return cmd
}
