package cli

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"troupe/internal/crew"
	"troupe/internal/daemon"
	"troupe/internal/hosted"
	"troupe/internal/teamview"
)

func newTeamCmd(a *app) *cobra.Command {
	var req hosted.OpenRequest
	cmd := &cobra.Command{
		Use:   "team OBJECTIVE",
		Short: "Have a Lead do a small task, or run a team on a large one",
		Long: "A Lead scores the task. It does a small one itself, and for a large one runs workers until the goal is met.\n" +
			"A line that you type is a message to the Lead, and /auto-team-reset has the task scored again.\n" +
			"The team outlives a closed terminal. Ctrl-C stops it, and --resume shows it again or goes on.",
		Example: "  troupe team --check \"go test ./...\" \"port the parser to the new API\"\n" +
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
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if cmd.Flags().Changed("check") && req.Check == "" {
			return usagef("--check needs a command")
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

// teamScreen is a terminal, or a pair of streams, attached to a Lead.
type teamScreen struct {
	*app
	view teamview.View
	next hosted.FollowRequest

	mu sync.Mutex
	// typed has the ids of messages that the terminal has already echoed.
	typed sync.Map
	// sent counts the user's messages, so that an ending which one has crossed is not taken for the last.
	sent atomic.Int64
}

func (a *app) team(ctx context.Context, req hosted.OpenRequest) error {
	req.RequestID = uuid.NewString()
	opened, err := call(ctx, a, daemon.OpenTeam, req)
	if err != nil {
		return err
	}
	s := &teamScreen{app: a, next: hosted.FollowRequest{Session: opened.Session}}
	s.view.Color = a.color()
	if !opened.Checked {
		a.progress("No check is set, so a team's work is merged untested. Give --check, or set `check` in .troupe.yaml.")
	}
	if a.stdinTTY {
		a.progress("Type a line to message the Lead. Ctrl-C stops the team; closing the terminal does not.")
	}
	listening, deaf := context.WithCancel(ctx)
	defer deaf()
	go func() {
		defer deaf()
		s.listen(listening)
	}()
	err = s.follow(ctx, listening)
	if ctx.Err() == nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	a.progress("\nstopping the team")
	if _, err := call(ctx, a, daemon.StopTeam, daemon.None{}); err != nil {
		return err
	}
	return s.follow(ctx, ctx)
}

// listen sends each line of input to the Lead.
func (s *teamScreen) listen(ctx context.Context) {
	lines := bufio.NewScanner(s.stdin)
	lines.Buffer(nil, 2*crew.MaxText)
	for lines.Scan() && ctx.Err() == nil {
		message := hosted.OpenRequest{RequestID: uuid.NewString(), Resume: true, Text: strings.TrimSpace(lines.Text())}
		if message.Text == "" {
			continue
		}
		if s.stdinTTY && s.stdoutTTY {
			s.typed.Store(message.RequestID, true)
		}
		s.mu.Lock()
		_, err := call(ctx, s.app, daemon.OpenTeam, message)
		s.sent.Add(1)
		s.mu.Unlock()
		if err != nil && ctx.Err() == nil {
			s.progress("your message was not sent: %v", err)
		}
	}
	if err := lines.Err(); err != nil && !s.stdinTTY {
		s.progress("no more messages are read: %v", err)
	}
}

// follow shows the log until the Lead has ended, or asks a question when nobody is listening.
func (s *teamScreen) follow(ctx, listening context.Context) error {
	for {
		sent, deaf, wait := s.sent.Load(), listening.Err() != nil, ctx
		if s.next.Asking && !deaf {
			wait = listening
		}
		s.next.Asking = s.next.Asking && !deaf
		page, err := call(wait, s.app, daemon.FollowTeam, s.next)
		if err != nil && ctx.Err() == nil && wait.Err() != nil {
			continue
		} else if err != nil {
			return err
		}
		for _, line := range page.Lines {
			s.next.After = line.Seq
			if _, echoed := s.typed.Load(line.ID); !echoed {
				s.show(s.view.Line(line))
			}
		}
		s.next.Asking = page.Asking
		if page.Asking && deaf {
			s.progress("The Lead waits for your answer: troupe team --resume ANSWER")
			return exitQuestion
		}
		if page.Summary != nil && s.nothingSentSince(sent) {
			s.show(s.view.Summary(*page.Summary))
			if page.Summary.State != hosted.Completed {
				return exitFailed
			}
			return nil
		}
	}
}

func (s *teamScreen) nothingSentSince(sent int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent.Load() == sent
}

func (s *teamScreen) show(safe string) {
	if safe != "" {
		_, err := io.WriteString(s.stdout, safe+"\n")
		s.printed(err)
	}
}
