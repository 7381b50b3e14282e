package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
)

func newRunCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run TASK",
		Short: "Give a worker a task and wait for its outcome",
		Long: "Give a worker a task and wait for its outcome. On a terminal you see what it is doing and can answer\n" +
			"its questions. Ctrl-C stops it, and it can be resumed.",
		Example: "  troupe run \"add a test for the parser and make it pass\"\n" +
			"  troupe run --label parser --model deepseek-official/deepseek-v4-pro:max - < brief.md\n" +
			"  troupe run --resume parser \"now cover the error cases\"",
		Args: needs("TASK"),
	}
	request := spawnFlags(a, cmd)
	a.jsonFlag(cmd, "the envelope")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req, err := request(args[0])
		if err != nil {
			return err
		}
		return a.run(cmd.Context(), req)
	}
	return cmd
}

func (a *app) run(ctx context.Context, req api.SpawnRequest) error {
	answers := bufio.NewReader(a.stdin)
	for {
		started, err := a.spawn(ctx, req)
		if err != nil {
			return err
		}
		a.progress("%s", started.Text())
		outcome, err := a.follow(ctx, started.ID)
		if err != nil {
			return err
		}
		answer := ""
		if outcome.Run.Asking() && a.stdinTTY && a.stderrTTY && !a.json {
			answer = a.askUser(ctx, answers, outcome)
		}
		if answer == "" {
			err := a.report(ctx, outcome)
			if err == nil && outcome.Envelope.Merge != nil {
				a.progress("to review it: troupe diff; to bring it into your files: troupe land")
			}
			return err
		}
		req = api.SpawnRequest{Answers: outcome.Run.ID, Task: answer}
		if outcome.Envelope.Held && strings.EqualFold(answer, "accept") {
			req.Task, req.Accept = "", true
		}
	}
}

// follow stays with a run until it ends, and kills it on Ctrl-C.
func (a *app) follow(ctx context.Context, id string) (api.Outcome, error) {
	var waited api.Waited
	var err error
	if a.stderrTTY {
		err = a.readLogs(ctx, api.LogsRequest{Run: id, Follow: true}, (&activityView{app: a}).show)
	}
	if err == nil {
		waited, err = call(ctx, a, api.Wait, api.WaitRequest{Run: id})
	}
	if err != nil && ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
		a.progress("\nstopping %s", id)
		if _, err = call(ctx, a, api.Kill, api.KillRequest{Run: id}); err == nil {
			waited, err = call(ctx, a, api.Wait, api.WaitRequest{Run: id})
		}
	}
	if err != nil {
		return api.Outcome{}, err
	}
	if waited.Outcome == nil {
		return api.Outcome{}, errors.New("the daemon ended a wait without an outcome")
	}
	return *waited.Outcome, nil
}

// askUser returns the user's answer, which is empty if they would rather give it later.
func (a *app) askUser(ctx context.Context, answers *bufio.Reader, outcome api.Outcome) string {
	a.progress("\n⟨%s⟩ asks: %s", outcome.Run.Name(), render.Indent(outcome.Envelope.Question, "  "))
	choices := "empty to answer later"
	if outcome.Envelope.Held {
		choices = "`accept` to merge it, or " + choices
	}
	_, _ = fmt.Fprintf(a.stderr, "your answer (%s): ", choices)
	answer, err := interruptible(ctx, func() (string, error) { return answers.ReadString('\n') })
	if err != nil {
		a.progress("")
		return ""
	}
	return strings.TrimSpace(answer)
}

// activityView shows what a worker is doing, a line at a time.
type activityView struct {
	app *app
	// said is held back until a tool call shows that it is not the result, which is printed whole.
	said string
}

func (v *activityView) show(e run.Entry) {
	const width = 110
	switch e.Kind {
	case run.EntryText:
		v.said = e.Text
	case run.EntryCall:
		if v.said != "" {
			v.app.progress("  %s", render.Excerpt(v.said, 2*width))
			v.said = ""
		}
		v.app.progress("  %s", render.Excerpt(e.Call(), width))
	case run.EntrySteer:
		v.app.progress("  > %s", render.Excerpt(e.Text, width))
	case run.EntryNote:
		v.app.progress("  (%s)", render.Excerpt(e.Text, 2*width))
	case run.EntryEnd:
		if e.Usage != (run.Usage{}) {
			v.app.progress("  tokens: %s", e.Usage)
		}
	default:
	}
}
