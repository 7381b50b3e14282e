package cli

import (
	"context"
	"slices"

	"troupe/internal/api"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newSpawnCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "spawn TASK",
		Short: "Start a worker, or a file of tasks, and return at once",
		Long: "Start a worker and return at once. With --file, start all the tasks of a YAML file, or none:\n\n" +
			"  - label: lexer\n    task: Write the lexer.\n    check: go test ./lexer\n" +
			"  - label: parser\n    task: Write the parser.\n    after: [lexer]\n\n" +
			"A task's keys are the parameters of the tool dsh_spawn.",
		Example: "  troupe spawn --label docs \"bring the README up to date\"\n" +
			"  troupe spawn --label lexer --check \"go test ./...\" - < lexer.md\n  troupe spawn --label parser --after lexer - < parser.md\n" +
			"  troupe spawn --file tasks.yaml --dry-run",
	}
	request := spawnFlags(a, cmd)
	a.jsonFlag(cmd, "the run")
	file := cmd.Flags().String("file", "", "start the tasks of this YAML `file`, in place of TASK")
	dryRun := cmd.Flags().Bool("dry-run", false, "with --file, show the order of the tasks and start none")
	cmd.Args = func(cmd *cobra.Command, args []string) (err error) {
		switch fromFile := cmd.Flags().Changed("file"); {
		case !fromFile && *dryRun:
			return usagef("--dry-run needs --file")
		case !fromFile:
			return needs("TASK")(cmd, args)
		case len(args) > 0 || *file == "":
			return usagef("--file needs the name of one file, and takes the place of TASK")
		}
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if !slices.Contains([]string{"file", "dry-run", "json"}, flag.Name) {
				err = usagef("--%s does not apply with --file; set it for each task in the file", flag.Name)
			}
		})
		return err
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *file != "" {
			return a.spawnFile(cmd.Context(), *file, *dryRun)
		}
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
	flags.DurationVar(&req.Timeout, "timeout", 0, "stop the run after this `duration`, such as 10m (default: the configured deadline)")
	flags.StringVar(&req.Resume, "resume", "", "go on in the session of this `RUN`")
	worktree := flags.Bool("worktree", false, "work in a git worktree, and merge when done (default with any check)")
	flags.StringVar(&req.Check, "check", "", "a shell `command` that must pass before the work merges")
	flags.BoolVar(&req.EditTests, "edit-tests", false, "let the work pass thanks to its edits to existing tests, as after a rename")
	flags.StringVar(&req.Message, "message", "", "the `text` of the work's commit message (default: the worker's)")
	flags.StringVar(&req.Branch, "branch", "", "gather the work for the branch of this `name`, made from the current commit if it is new")
	flags.BoolVar(&req.Uncommitted, "uncommitted", false, "start from your files as they are, and land in them without a commit")
	flags.StringArrayVar(&req.Escalate, "escalate", nil, "if the worker fails, this `model` takes over; may be repeated, or be off")
	testsFirst := flags.Bool("tests-first", false, "have one worker write failing tests, and another make them pass")
	flags.StringVar(&req.Review, "review", "", "merge only what this `model` approves; may be off")
	flags.StringVar(&req.On, "on", "", "work only on the named `machine`: local, or another in a worktree")
	flags.StringArrayVar(&req.After, "after", nil, "start from the work of this `RUN`, once it has completed; may be repeated")
	return func(task string) (_ api.SpawnRequest, err error) {
		if flags.Changed("worktree") {
			req.Worktree = worktree
		}
		if flags.Changed("tests-first") {
			req.TestsFirst = testsFirst
		}
		switch {
		case flags.Changed("review") && req.Review == "":
			return req, usagef("--review needs a model, or off")
		case flags.Changed("timeout") && req.Timeout <= 0:
			return req, usagef("--timeout must be above zero")
		case flags.Changed("check") && req.Check == "":
			return req, usagef("--check needs a command")
		case flags.Changed("branch") && req.Branch == "":
			return req, usagef("--branch needs a name")
		case flags.Changed("on") && req.On == "":
			return req, usagef("--on needs a machine's name")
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
