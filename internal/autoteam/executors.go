package autoteam

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// withheld are the parameters with which an executor could work outside a worktree.
var withheld = []string{"worktree", "resumeSessionId"}

func teamTools() []Tool {
	var offered []Tool
	for _, t := range tools.All {
		if isTeamTool(t.Name) {
			t.Params = slices.DeleteFunc(slices.Clone(t.Params), func(p tools.Param) bool { return slices.Contains(withheld, p.Name) })
			offered = append(offered, Tool{t.Name, t.Description, t.Schema()})
		}
	}
	return offered
}

// callTool carries out a dsh_* call. It may wait for long, so it runs without mu.
func (l *Lead) callTool(ctx context.Context, tool string, args json.RawMessage) tools.Result {
	if tool == "dsh_spawn" {
		args = inWorktree(args)
	}
	result := l.director.Call(ctx, tools.Call{Tool: tool, Args: args, TeamCheck: l.Check})
	if !result.IsError {
		l.logDirection(tool, args)
	}
	if len(result.Receipts) > 0 || !onlyLooks(tool) {
		l.Log(run.EntryWork, result.Text)
	}
	return result
}

// logDirection shows the user what a worker has been told.
func (l *Lead) logDirection(tool string, raw json.RawMessage) {
	var args struct {
		Task, Answer, Text, Check, Label, RunID, ResumeFromRunID string
		After                                                    []string
		Accept                                                   bool
	}
	_ = json.Unmarshal(raw, &args) // the tool has taken them, and what does not fit is blank
	kind, name, text := run.EntrySpawn, cmp.Or(args.Label, args.ResumeFromRunID, "worker"), cmp.Or(args.Task, "(a retry)")
	switch tool {
	case "dsh_spawn":
		if args.Check != "" {
			text += "\ncheck: " + args.Check
		}
		if len(args.After) > 0 {
			text += "\nafter: " + strings.Join(args.After, ", ")
		}
	case "dsh_answer":
		if kind, name, text = run.EntryAnswer, cmp.Or(args.RunID, args.Label), args.Answer; args.Accept {
			text = "(accepts the held work)"
		}
	case "dsh_send":
		kind, name, text = run.EntrySend, args.RunID, args.Text
	default:
		return
	}
	l.Log(kind, "⟨"+l.labelOf(name)+"⟩ "+text)
}

// labelOf is the name under which the user has read of a run that the Lead names by its id.
func (l *Lead) labelOf(name string) string {
	if uuid.Validate(name) != nil {
		return name
	}
	runs, _ := api.List.Call(l.ctx, l.Conn, api.ListRequest{Own: true}) // the id will do
	for _, r := range runs {
		if r.ID == name || r.Previous == name {
			return r.Name()
		}
	}
	return run.ShortID(name)
}

// inWorktree gives a spawn its worktree, whatever the Lead has asked for.
func inWorktree(raw json.RawMessage) json.RawMessage {
	var args map[string]any
	if json.Unmarshal(raw, &args) != nil || args == nil {
		return raw // the tool refuses it
	}
	args["worktree"] = true
	raw, _ = json.Marshal(args) // it came from JSON
	return raw
}
