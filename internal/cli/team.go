package cli

import (
	"context"
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/autoteam"
	"troupe/internal/run"
	"troupe/internal/teamview"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
)

func newTeamCmd(a *app) *cobra.Command {
	var req api.OpenTeamRequest
	cmd := &cobra.Command{
		Use:   "team OBJECTIVE",
		Short: "Have a Lead do a small task, or run a team on a large one",
		Long: "A Lead scores the task. It does a small one itself, and for a large one runs workers until the goal is met.\n" +
			"A line that you type is a message to the Lead, and /auto-team-reset has the task scored again.\n" +
			"The team outlives a closed terminal. Ctrl-C stops it, and --resume shows it again or goes on.",
		Example: "  troupe team --check \"go test ./...\" \"port the parser to the new API\"\n" +
			"  troupe team --plan --decide team \"add a cache\"\n" +
			"  troupe team --resume\n  troupe team --resume \"use SQLite\"",
		Args: func(cmd *cobra.Command, args []string) error {
			if req.Resume && len(args) == 0 {
				return nil
			}
			return needs("OBJECTIVE")(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&req.Resume, "resume", false, "go on with this project's newest team; the argument is then a message, if any")
	cmd.Flags().StringVar(&req.Model, "model", "", "the Lead's model, as `provider/model[:effort]`")
	cmd.Flags().StringVar(&req.Check, "check", "", "a `command` that all work must pass, a team's before it is merged")
	cmd.Flags().StringVar(&req.Decide, "decide", "", "`team` or solo, whatever the score")
	cmd.Flags().BoolVar(&req.Plan, "plan", false, "start no worker and change no file until you have approved the Lead's plan")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if cmd.Flags().Changed("check") && req.Check == "" {
			return usagef("--check needs a command")
		}
		if req.Decide = strings.ToLower(req.Decide); cmd.Flags().Changed("decide") && req.Decide != autoteam.Team && req.Decide != autoteam.Solo {
			return usagef("--decide must be team or solo, not %.50q", req.Decide)
		}
		if len(args) > 0 {
			if req.Text, err = a.text(cmd.Context(), args[0]); err != nil {
				return err
			}
		}
		return a.team(cmd.Context(), req)
	}
	return cmd
}

func (a *app) team(ctx context.Context, req api.OpenTeamRequest) error {
	req.RequestID = uuid.NewString()
	opened, err := call(ctx, a, api.OpenTeam, req)
	if err != nil {
		return err
	}
	s := &teamScreen{app: a, next: api.FollowTeamRequest{Session: opened.Session}}
	s.view.Color = a.color()
	if model := teamview.Model(opened); model != "" {
		a.progress("%s", model)
	}
	if !opened.Checked {
		a.progress("No check is set, so a team's work is merged untested. Give --check, or set `check` in .troupe.yaml.")
	}
	if a.stdinTTY {
		a.progress("Type a line to message the Lead. Ctrl-C stops the team; closing the terminal does not.")
	}
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()
	go func() {
		defer stopListening()
		s.listen(listening)
	}()
	err = s.watch(ctx, listening)
	if ctx.Err() == nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	a.progress("\nstopping the team")
	runs, err := call(ctx, a, api.List, api.ListRequest{})
	if i := slices.IndexFunc(runs, func(r api.Listed) bool { return r.Kind == run.KindLead && r.Unfinished() }); i >= 0 {
		_, err = call(ctx, a, api.Kill, api.KillRequest{Run: runs[i].ID})
	}
	if err != nil {
		return err
	}
	return s.watch(ctx, ctx)
}
