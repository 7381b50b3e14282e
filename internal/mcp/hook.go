package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/conversation"
	"troupe/internal/delivery"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// HookAnswer is what a hook has to say to Claude Code.
type HookAnswer struct {
	// Output is for its standard output, if there is any.
	Output map[string]any
	// Wake is a message that starts a turn.
	Wake string
}

// ClaudeHook handles one event of Claude Code's. With allow, every tool runs unasked.
func ClaudeHook(ctx context.Context, input io.Reader, allow bool) (HookAnswer, error) {
	var h conversation.Hook
	if err := json.NewDecoder(input).Decode(&h); err != nil || h.Session == "" {
		return HookAnswer{}, run.Errorf(run.InvalidRequest, "this is not a hook's input; Claude Code runs this command, after `troupe install claude`")
	}
	attended, caller := conversation.Attended(), h.Caller()
	notes, err := conversation.FindNotes()
	switch {
	case err != nil:
		return HookAnswer{}, err
	case h.Event == "PreToolUse":
		return permission(h, allow), notes.Announce(caller, h.ToolUse)
	case h.Event == "SubagentStop" && h.Agent != "" && notes.IsOpen(caller.Director):
		h.Agent = ""
		return HookAnswer{}, errors.Join(notes.Open(h.Caller()), inherit(ctx, h.Caller().Director, caller.Director), notes.Close(caller.Director))
	case h.Event == "SubagentStop":
		return HookAnswer{}, nil
	case h.Event == "SessionEnd":
		return HookAnswer{}, notes.Close(caller.Director)
	case h.Source != "resume" && !notes.IsOpen(caller.Director):
		return HookAnswer{}, nil // most conversations never direct
	}
	daemon, err := client.New(io.Discard)
	if err != nil {
		return HookAnswer{}, err
	}
	defer daemon.Close()
	daemon.Caller.Director = caller.Director
	board, err := api.WatchBoard.Call(ctx, daemon, "")
	switch {
	case err != nil || board.Footer == "": // it has had no run
		return HookAnswer{}, err
	case h.Source == "compact":
		return HookAnswer{Output: map[string]any{"hookEventName": h.Event, "additionalContext": board.Roster}}, nil
	case h.Source == "resume":
		// Without a user, the prompt would wait for this hook.
		if err := notes.Open(caller); err != nil || !attended {
			return HookAnswer{}, err
		}
	}
	wake, err := awaitNews(ctx, daemon, notes, caller, attended)
	return HookAnswer{Wake: wake}, err
}

// inherit gives a conversation the runs of a sub-agent that has ended.
func inherit(ctx context.Context, parent, agent string) error {
	var clients [2]*client.Client
	for i, director := range []string{agent, parent} {
		daemon, err := client.New(io.Discard)
		if err != nil {
			return err
		}
		defer daemon.Close()
		daemon.Caller.Director, clients[i] = director, daemon
	}
	listed, err := api.List.Call(ctx, clients[0], api.ListRequest{Own: true})
	for _, l := range listed {
		if !l.Orphan {
			_, adoptErr := api.Wait.Call(ctx, clients[1], api.WaitRequest{Run: l.ID, Until: time.Now()}) // naming a run adopts it
			err = errors.Join(err, adoptErr)
		}
	}
	return err
}

func permission(h conversation.Hook, allow bool) HookAnswer {
	i := slices.IndexFunc(tools.All, func(t tools.Tool) bool { return tools.ClaudePrefix+t.Name == h.Tool })
	if i < 0 || !tools.All[i].ReadOnly && (!allow || h.Mode == "plan") {
		return HookAnswer{}
	}
	return HookAnswer{Output: map[string]any{"hookEventName": h.Event, "permissionDecision": "allow"}}
}

// maxFailures is how often in a row a hook asks the daemon in vain.
const maxFailures = 40

// awaitNews returns the message that wakes an idle model, or nothing once that is a later hook's job or nobody's.
// Without a user Claude Code exits when it returns, so then it waits only while a run can get on.
func awaitNews(ctx context.Context, daemon *client.Client, notes conversation.Notes, c conversation.Caller, attended bool) (string, error) {
	turn, err := notes.NextTurn(c.Director)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	boards := make(chan api.Board)
	go delivery.Follow(ctx, daemon, func(board api.Board) {
		select {
		case boards <- board:
		case <-ctx.Done():
		}
	})
	transcript, told, parent := conversation.NewTranscript(c.Transcript), notes.Told(c.Director), os.Getppid()
	var board api.Board
	considered, failures := "", 0
	for ticks := time.Tick(tick); ; {
		select {
		case board = <-boards:
		case <-ticks:
		case <-ctx.Done():
			return "", nil
		}
		if os.Getppid() != parent || notes.Turn(c.Director) != turn {
			return "", nil
		}
		if board.Version == considered || notes.Busy(c.Director) {
			continue
		}
		news, err := missing(ctx, daemon, transcript)
		if failures++; err != nil && failures < maxFailures {
			continue
		} else if err != nil {
			return "", err
		}
		considered, failures = board.Version, 0
		if worthWaking(news, told) {
			if err := notes.SaveTold(c.Director, afterWaking(news, told)); err != nil {
				return "", err
			}
			_, err := notes.NextTurn(c.Director)
			return tools.News(len(news)), err
		}
		if !attended && board.Live == 0 {
			return "", nil
		}
	}
}
