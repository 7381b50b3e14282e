package cli

import (
	"context"

	"troupe/internal/api"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
)

func newSpawnCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "spawn TASK",
		Short: "Start a worker and return at once",
		Example: "  troupe spawn --label docs \"bring the README up to date\"\n" +
			"  troupe spawn --label lexer --check \"go test ./...\" - < lexer.md\n  troupe spawn --label parser --after lexer - < parser.md",
		Args: needs("TASK"),
	}
	request := spawnFlags(a, cmd)
	a.jsonFlag(cmd, "the run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req, err := request(args[0])
		if err != nil {
			return err
		}
		started, err := a.spawn(cmd.Context(), req)
		if err == nil {
			a.printStarted(started, started.Text())
		}
		return err
	}
	return cmd
}

// spawnFlags adds the flags that run and spawn share, and returns what makes a request of them.
func spawnFlags(a *app, cmd *cobra.Command) func(task string) (api.SpawnRequest, error) {
	var req api.SpawnRequest
	flags := cmd.Flags()
	flags.StringVar(&req.Label, "label", "", "a `name` for the worker")
	flags.StringVar(&req.ModelSpec, "model", "", "the model, as `provider/model[:effort]`")
	flags.DurationVar(&req.Timeout, "timeout", 0, "stop the run after this `long`, such as 10m (default: the configured deadline)")
	flags.StringVar(&req.Resume, "resume", "", "go on in the session of this `RUN`")
	worktree := flags.Bool("worktree", false, "work in a git worktree, and merge when done (default with any check)")
	flags.StringVar(&req.Check, "check", "", "a shell `command` that must pass before the work merges")
	flags.BoolVar(&req.EditTests, "edit-tests", false, "let the work pass thanks to its edits to existing tests, as after a rename")
	flags.StringArrayVar(&req.After, "after", nil, "start from the work of this `RUN`, once it has completed; may be repeated")
	return func(task string) (_ api.SpawnRequest, err error) {
		if flags.Changed("worktree") {
			req.Worktree = worktree
		}
		switch {
		case flags.Changed("timeout") && req.Timeout <= 0:
			return req, usagef("--timeout must be above zero")
		case flags.Changed("check") && req.Check == "":
			return req, usagef("--check needs a command")
		case flags.Changed("resume") && req.Resume == "":
			return req, usagef("--resume needs a run's id or label")
		}
		req.Task, err = a.text(cmd.Context(), task)
		return req, err
	}
}

func (a *app) spawn(ctx context.Context, req api.SpawnRequest) (api.Started, error) {
	req.RequestID = uuid.NewString()
	return call(ctx, a, api.Spawn, req)
}

func (a *app) printStarted(started api.Started, line string) {
	if !a.json {
		a.print(line)
		return
	}
	a.printJSON(started)
}
