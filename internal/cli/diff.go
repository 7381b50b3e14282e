package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
)

func newDiffCmd(a *app) *cobra.Command {
	req := api.DiffRequest{Limit: api.MaxPatch}
	cmd := &cobra.Command{
		Use:     "diff [RUN]",
		Short:   "Show what would land, or what one worker has changed",
		Example: "  troupe diff\n  troupe diff parser --path src/parse.go\n  troupe diff --raw docs >docs.patch",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&req.Path, "path", "", "only this `file` or directory")
	cmd.Flags().BoolVar(&req.Binary, "raw", false, "print only the patch, byte for byte and with binary files, for git apply")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if req.Run, err = optionalRun(args); err != nil {
			return err
		}
		return a.diff(cmd.Context(), req)
	}
	return cmd
}

func (a *app) diff(ctx context.Context, req api.DiffRequest) error {
	diff, err := call(ctx, a, api.Diff, req)
	switch {
	case err != nil:
		return err
	case len(diff.Patch) < diff.Size:
		a.print(render.Indent(diff.Summary(len(diff.Files)), "  "))
		return run.Errorf(run.InvalidRequest, "the patch is over the limit of %d MiB; narrow it with --path", api.MaxPatch>>20)
	case req.Binary && !a.stdoutTTY:
		_, err := a.stdout.Write(diff.Patch)
		a.printed(err)
		return nil
	case len(diff.Files) == 0:
		a.print(api.NoChanges)
		if req.Run == "" && req.Path == "" {
			a.pointAtWork(ctx)
		}
		return nil
	}
	a.print(render.Indent(diff.Summary(len(diff.Files)), "  ") + "\n\n" + strings.TrimSuffix(string(diff.Patch), "\n"))
	if diff.Restore != "" {
		a.progress("to get a file back as it was: %s", diff.Restore)
	}
	return nil
}
