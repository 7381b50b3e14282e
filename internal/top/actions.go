package top

import (
	"context"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/render"
	"troupe/internal/run"
)

// action is something that a key does to a worker. It holds the run that was shown when the key was pressed.
type action struct {
	key, name string
	applies   func(worker) bool
	// otherwise completes "⟨label⟩ …" where it does not apply.
	otherwise string
	begin     func(*model, worker) tea.Cmd
}

var actions = []action{
	{"a", "answer", func(w worker) bool { return w.Asking() },
		"has no open question; s steers a worker that is running", (*model).answer},
	{"A", "accept", func(w worker) bool { return w.Asking() && w.held },
		"has no held work; a answers a question", (*model).acceptHeld},
	{"s", "steer", func(w worker) bool { return !w.State.Ended() && w.Kind.HasModel() },
		"is no running worker; answer a question with a, or resume a worker with `troupe run --resume`", (*model).steer},
	{"i", "interrupt", func(w worker) bool { return w.Phase == run.PhaseWorking && w.State == run.Running },
		"is not at work, so it has no command to stop; s steers a worker that has not ended", (*model).interrupt},
	{"x", "kill", func(w worker) bool { return w.Unfinished() },
		"has ended, so there is nothing to kill", (*model).kill},
	{"d", "diff", func(w worker) bool { return w.Kind.HasModel() },
		"is troupe's own work; select a worker to read its diff", (*model).diff},
	{"D", "diff all", func(w worker) bool { return w.landing != nil },
		"has no work that waits to be landed; d shows what it has changed", (*model).diffAll},
	{"l", "land", func(w worker) bool { return w.landing != nil },
		"has no work that waits to be landed; select a worker that has", (*model).land},
	{"o", "only", func(w worker) bool { return w.landing != nil },
		"has no work that waits to be landed; select a worker that has", (*model).landOnly},
}

// acted is what came of an action.
type acted struct {
	notice
	// delivered is the worker whose draft has got through.
	delivered string
}

type request func(ctx context.Context, shell *client.Client) (string, error)

// do makes a request in the background, so that the screen stays live.
func (m *model) do(w worker, meanwhile string, request request) func() acted {
	m.notice = notice{faint, meanwhile}
	return func() acted {
		line, err := request(m.source.ctx, m.source.shellIn(w.Project))
		if err != nil {
			return acted{notice: failure(err)}
		}
		return acted{notice: notice{green, line}, delivered: w.Worker}
	}
}

// compose asks for a text. Until it has got through it stays as the worker's draft.
func (m *model) compose(w worker, verb string, send func(text string) request) {
	m.prompt = &prompt{
		label:  verb + " " + w.called() + ":",
		about:  w.doing(),
		edited: func(text string) { m.drafts[w.Worker] = text },
		accept: func(text string) tea.Cmd {
			if strings.TrimSpace(text) == "" {
				return nil
			}
			sending := m.do(w, "sending…", send(text))
			return func() tea.Msg { return sending() }
		},
	}
	m.prompt.insert(m.drafts[w.Worker])
}

func (m *model) confirm(w worker, question, about, meanwhile string, request request) {
	m.prompt = &prompt{label: question + " [y/N]", about: about, confirms: true, accept: func(string) tea.Cmd {
		doing := m.do(w, meanwhile, request)
		return func() tea.Msg { return acted{notice: doing().notice} }
	}}
}

func (m *model) answer(w worker) tea.Cmd {
	m.compose(w, "answer", func(text string) request {
		return func(ctx context.Context, shell *client.Client) (string, error) {
			started, err := api.Spawn.Call(ctx, shell, api.SpawnRequest{RequestID: uuid.NewString(), Answers: w.ID, Task: text})
			return started.AnswerLine(), err
		}
	})
	return nil
}

func (m *model) acceptHeld(w worker) tea.Cmd {
	const about = "This merges it in spite of what it was held for. d shows it."
	m.confirm(w, "accept the work of "+w.called()+"?", about, "accepting…", func(ctx context.Context, shell *client.Client) (string, error) {
		started, err := api.Spawn.Call(ctx, shell, api.SpawnRequest{RequestID: uuid.NewString(), Answers: w.ID, Accept: true})
		return started.AnswerLine(), err
	})
	return nil
}

func (m *model) steer(w worker) tea.Cmd     { return m.send(w, "steer", false) }
func (m *model) interrupt(w worker) tea.Cmd { return m.send(w, "interrupt", true) }

func (m *model) send(w worker, verb string, interrupt bool) tea.Cmd {
	m.compose(w, verb, func(text string) request {
		return func(ctx context.Context, shell *client.Client) (string, error) {
			sent, err := api.Send.Call(ctx, shell, api.SendRequest{RequestID: uuid.NewString(), Run: w.ID, Text: text, Interrupt: interrupt})
			if err == nil && sent.Delivery == api.Lost {
				err = run.Errorf(run.InvalidRequest, "%s; read its transcript to see how it ended", sent.Line())
			}
			return sent.Line(), err
		}
	})
	return nil
}

// kill leaves the outcome unread, so that the worker's director hears of it.
func (m *model) kill(w worker) tea.Cmd {
	const about = "This stops it and all that it started. Its work is kept, and it can be resumed."
	m.confirm(w, "kill "+w.called()+"?", about, "killing…", func(ctx context.Context, shell *client.Client) (string, error) {
		kills, err := api.Kill.Call(ctx, shell, api.KillRequest{Run: w.ID})
		if err != nil {
			return "", err
		}
		return kills[0].Line(), nil
	})
	return nil
}

// land lands the worker's whole integration branch.
func (m *model) land(w worker) tea.Cmd {
	work := w.landing
	about := fmt.Sprintf("This changes %s in %s, with the work of %s. D shows all of it.",
		work.Onto, m.board.shortPath(w.Project), render.List(mergedNames(*work)))
	question := fmt.Sprintf("land %d merged on %s?", len(work.Merges), ansi.Truncate(flat(work.Onto), 30, "…"))
	return m.confirmLanding(w, question, about, api.LandRequest{Run: work.Merges[0].Run})
}

func (m *model) landOnly(w worker) tea.Cmd {
	about := fmt.Sprintf("This changes %s in %s, with the work of %s and of those that it waited for, checked without the rest.",
		w.landing.Onto, m.board.shortPath(w.Project), w.called())
	question := fmt.Sprintf("land only this worker on %s?", ansi.Truncate(flat(w.landing.Onto), 30, "…"))
	return m.confirmLanding(w, question, about, api.LandRequest{Run: w.ID, Only: true})
}

// confirmLanding asks first. The outcome is the user's own, so it is marked as read.
func (m *model) confirmLanding(w worker, question, about string, req api.LandRequest) tea.Cmd {
	req.RequestID = uuid.NewString()
	m.confirm(w, question, about, "landing…", func(ctx context.Context, shell *client.Client) (string, error) {
		accepted, err := api.Land.Call(ctx, shell, req)
		if err != nil || accepted.RunID == "" {
			return accepted.Text, err
		}
		waited, err := api.Wait.Call(ctx, shell, api.WaitRequest{Run: accepted.RunID})
		if err != nil {
			return "", err
		}
		// A refusal stays listed, since the next key takes the notice away.
		if failed := waited.Outcome.Envelope.Error; failed != nil {
			return "", failed
		}
		_, _ = api.Acknowledge.Call(ctx, shell, []run.Receipt{waited.Outcome.Run.Receipt()}) // otherwise it stays listed too
		return waited.Outcome.Envelope.Text(), nil
	})
	return nil
}
