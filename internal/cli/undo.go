package cli

import (
	"github.com/spf13/cobra"

	"troupe/internal/api"
)

func newUndoCmd(a *app) *cobra.Command {
	var req api.UndoRequest
	cmd := &cobra.Command{
		Use:   "undo RUN",
		Short: "Take back a run that had no worktree",
		Long: "Take back a run that had no worktree: files, ignored ones too, the index, HEAD, branches, tags and the stash.\n" +
			"What has been changed since is spared, and named. For a run in a worktree there is `troupe drop`.",
		Example: "  troupe undo docs\n  troupe undo --redo docs",
		Args:    needs("RUN"),
	}
	cmd.Flags().BoolVar(&req.Redo, "redo", false, "take back an undo")
	a.jsonFlag(cmd, "what was done")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Run = args[0]
		done, err := call(cmd.Context(), a, api.Undo, req)
		switch {
		case err != nil:
			return err
		case a.json:
			a.printJSON(done)
		default:
			a.print(done.Text())
		}
		if len(done.Failed) > 0 {
			a.progress("not all could be done; remove the cause, and run the command again")
		}
		if len(done.Failed)+len(done.Lost) > 0 {
			return exitFailed
		}
		return nil
	}
	return cmd
}
