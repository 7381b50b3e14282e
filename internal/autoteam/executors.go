package autoteam

import (
	"context"
	"encoding/json"
	"slices"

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
	if len(result.Receipts) > 0 || !slices.ContainsFunc(tools.All, func(t tools.Tool) bool { return t.Name == tool && t.ReadOnly }) {
		l.Log(run.EntryWork, result.Text)
	}
	return result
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
