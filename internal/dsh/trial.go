package dsh

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"troupe/internal/home"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/secrets"
)

// A trial is one throwaway turn in a real session, with troupe in the model's place. DSH's interfaces change
// between versions, and one that passes the handshake may still fail every turn, or pass a key on.

// eventTrial is a model request, in Text. Its Reply takes the blocks of the model's answer.
const eventTrial EventKind = "trial"

// Texts that the trial looks for where they must, or must not, arrive.
const (
	trialPersona = "trial-persona"
	trialContext = "trial-context"
	trialBrief   = "trial-brief"
	trialKey     = "sk-trial-0123456789abcdef"
	trialResult  = "trial-result"
	trialOutput  = trialResult + " " + trialKey
	trialAnswer  = "trial-answer"
	trialTool    = "troupe_trial"
)

var trialModel = run.Model{Provider: "troupe-trial", Name: "none"}

// trials keeps to one trial at a time, since each removes what the directory has.
var trials sync.Mutex

// tryOnce runs the trial unless this DSH has passed it before. A failure is not kept, so a repaired DSH is tried again.
func (h *host) tryOnce(ctx context.Context, troupeHome home.Dir, launch Launch, build string) error {
	trials.Lock()
	defer trials.Unlock()
	dir, err := troupeHome.Private("trials")
	if err != nil {
		return err
	}
	packages, _ := os.ReadFile(filepath.Join(launch.Home, "profiles", "headless", "package.json")) // has its plugins' versions
	passed := filepath.Join(dir, run.Digest(build, string(packages)))
	if _, err := os.Stat(passed); err == nil {
		return nil
	}
	if err := h.try(ctx, filepath.Join(dir, "troupe-trial")); errors.Is(err, ErrHostLost) {
		return err
	} else if err != nil {
		return errors.New("a trial turn failed: " + err.Error())
	}
	slog.Info("DSH passed its trial turn", "program", launch.Command[0])
	_ = os.WriteFile(passed, nil, 0o600) // without it the trial is only repeated
	return nil
}

// try always uses one directory, so that what a crash has left of an earlier trial is removed with this one.
func (h *host) try(ctx context.Context, dir string) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	t := &trial{calls: map[string]any{trialTool: struct{}{}}}
	for tool, args := range map[string]any{
		"read": map[string]string{"file_path": "read.txt"},
		"bash": map[string]string{"command": "cat bash.txt", "description": "Print a file"},
	} {
		if !slices.Contains(h.Tools(), tool) {
			continue // the user has turned it off
		}
		t.calls[tool] = args
		if err := os.WriteFile(filepath.Join(dir, tool+".txt"), []byte(trialOutput), 0o600); err != nil {
			return err
		}
	}
	opening := trialOpening(dir, h.Tools())
	params := map[string]string{"provider": trialModel.Provider, "session": opening.Session, "dir": dir}
	if err := h.call(ctx, "beginTrial", params, nil); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, h.call(ctx, "endTrial", params, nil)) }()
	session, err := h.Open(opening)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := session.Steer(Message{ID: uuid.NewString(), Text: trialBrief}); err != nil {
		return err
	}
	return t.follow(ctx, session)
}

// trialOpening uses each part of an opening that a worker's does.
func trialOpening(dir string, tools []string) Opening {
	return Opening{
		Session: "session-" + uuid.NewString(), Dir: dir, Model: trialModel, HoldTools: true,
		Bounds: Bounds{
			Sandbox: true, Writable: []string{}, Prefix: []string{"env"},
			// The mask comes only this way, so a DSH whose tools go round the guard fails.
			Guard:            func(GuardQuestion) GuardAnswer { return GuardAnswer{Masks: []secrets.Replacement{{trialKey, Mask}}} },
			DefaultTimeoutMs: bootLimit.Milliseconds(), MaxTimeoutMs: bootLimit.Milliseconds(),
		},
		Prompt: Prompt{
			Sections:    map[string]string{"deployment:persona": trialPersona},
			Contexts:    map[string]string{"sandbox:policy": trialContext, "approval:policy": ""},
			Tools:       map[string]ToolChange{"bash": {Description: "Run a command.", Parameters: map[string]map[string]any{"justification": nil}}},
			DeniedTools: slices.DeleteFunc(append([]string{}, tools...), func(tool string) bool { return tool != "write" }),
		},
		Tools: []Tool{{Name: trialTool, Description: "Answer.", Parameters: json.RawMessage(`{"type":"object","properties":{}}`)}},
	}
}

type trial struct {
	// calls are the arguments of the tools that the model calls.
	calls map[string]any

	results                     []string
	requests, admitted, metered int
	read, answered              bool
}

func (t *trial) follow(ctx context.Context, session Session) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-session.Ready():
		}
		for _, e := range session.Events() {
			if e.Kind == EventIdle {
				return t.verdict(e)
			}
			if err := t.take(e); err != nil {
				return err
			}
		}
	}
}

func (t *trial) take(e Event) error {
	switch e.Kind {
	case EventLost:
		return e.Err
	case EventAdmit:
		if e.Model.Provider != trialModel.Provider { // a plugin's own request, which would cost tokens
			e.Reply(nil, errors.New("a trial calls no provider"))
			break
		}
		t.admitted++
		e.Reply(nil, nil)
	case EventHold, EventDenied:
		e.Reply(nil, nil)
	case EventFailed:
		e.Reply(GiveUp, nil)
	case EventTool:
		e.Reply(ToolResult{Text: trialOutput}, nil)
	case EventResult:
		t.results = append(t.results, render.Excerpt(e.Text, 200))
	case EventRead:
		t.read = true
	case EventUsage:
		t.metered += int(e.Usage.Output)
	case EventText:
		t.answered = e.Text == trialAnswer
	case eventTrial:
		blocks, err := t.answer(e.Text)
		e.Reply(blocks, err)
		return err
	default:
	}
	return nil
}

// answer plays the model: it calls every tool, and then replies.
func (t *trial) answer(request string) (blocks []map[string]string, _ error) {
	for _, part := range [][2]string{{trialPersona, "system prompt"}, {trialContext, "account of the sandbox"}, {trialBrief, "brief"}} {
		if !strings.Contains(request, part[0]) {
			return nil, fmt.Errorf("troupe's %s did not reach the model", part[1])
		}
	}
	if strings.Contains(request, trialKey) {
		return nil, errors.New("a key in a tool's result reached the model unmasked")
	}
	if t.requests++; t.requests == 1 {
		for _, tool := range slices.Sorted(maps.Keys(t.calls)) {
			text, _ := json.Marshal(t.calls[tool]) // they are strings
			blocks = append(blocks, map[string]string{"type": "tool-call", "id": "call_" + tool, "name": tool, "arguments": string(text)})
		}
		return blocks, nil
	}
	// One is enough, since a plugin of the user's may refuse a tool here that it allows in their projects.
	if !strings.Contains(request, trialResult) {
		return nil, fmt.Errorf("no tool's result reached the model; they returned %q", t.results)
	}
	return []map[string]string{{"type": "text", "text": trialAnswer}}, nil
}

func (t *trial) verdict(idle Event) error {
	switch {
	case idle.Reason == "error":
		return errors.New(idle.Failure.Cause())
	case idle.Reason != "completed":
		return fmt.Errorf("it ended as %q", idle.Reason)
	case !t.read:
		return errors.New("DSH did not report that the brief was read")
	case !t.answered:
		return errors.New("DSH did not report the model's answer")
	case t.admitted < t.requests || t.metered < t.requests:
		return errors.New("a model request went round troupe's budgets")
	}
	return nil
}
