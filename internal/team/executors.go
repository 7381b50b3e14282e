package team

import (
	"context"
	"encoding/json"
	"slices"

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

// direct carries out a dsh_* call. It may wait for long, so it runs without mu.
func (l *Lead) direct(ctx context.Context, tool string, args json.RawMessage) tools.Result {
	if tool == "dsh_spawn" {
		args = l.asExecutor(args)
	}
	result := l.mail.Call(ctx, tools.Call{Tool: tool, Args: args})
	if len(result.Receipts) > 0 || !slices.ContainsFunc(tools.All, func(t tools.Tool) bool { return t.Name == tool && t.ReadOnly }) {
		l.Witness(LineWork, result.Text)
	}
	return result
}

// asExecutor gives a spawn its worktree and the user's check, whatever the Lead has asked for.
func (l *Lead) asExecutor(raw json.RawMessage) json.RawMessage {
	var args map[string]any
	if json.Unmarshal(raw, &args) != nil || args == nil {
		return raw // the tool refuses it
	}
	args["worktree"] = true
	own, _ := args["check"].(string)
	resumed, _ := args["resumeFromRunId"].(string)
	switch {
	case l.Check == "" || own == "" && resumed != "": // a resumed worker keeps its check
	case own == "" || own == l.Check:
		args["check"] = l.Check
	default: // The shell has run the first lines before it reads the Lead's, so nothing in those can undo them.
		args["check"] = "( " + l.Check + "\n) || exit\n" + own
	}
	raw, _ = json.Marshal(args) // it came from JSON
	return raw
}
