package tools

import (
	"fmt"
	"strings"
)

// What is said only to the models of MCP clients. Their instructions have no ⟨, which Claude Code would escape.

const mcpOpening = "Hand work to DSH workers, which are cheap: they edit and run commands while you plan, brief and review.\n" + briefing

func mcpDirective(waiting string) string {
	return mcpOpening + waiting + "\n" + strings.ReplaceAll(steering, "⟨label⟩", "a worker's label")
}

// PollingDirective is for a model that nothing can wake.
func PollingDirective() string {
	return mcpDirective("- Questions and results come with any dsh_* result. With nothing else to do, call dsh_wait with no arguments; " +
		"after `still running`, call it again.")
}

// WokenDirective is for a model that is told when it has news.
func WokenDirective() string {
	return mcpDirective("- After spawning, end your turn, whatever other rules say about yielding early, unless a result says otherwise: " +
		"waiting is free, and troupe wakes you when there is news. Then call dsh_wait with no arguments. Do not poll or sleep.")
}

// Unwakeable corrects WokenDirective, on the result of a call that leaves a run going.
const Unwakeable = "note: nothing can wake you here, so do not end your turn while workers run; call dsh_wait"

// NoNeedToWait follows a wait that found nothing, where the model can be woken.
const NoNeedToWait = "note: end your turn; troupe wakes you when there is news"

// News wakes a model. It arrives in the user's role, so it has nothing that a worker wrote.
func News(outcomes int) string {
	return fmt.Sprintf("troupe: there is news of %d of your runs. Call dsh_wait to read it.", outcomes)
}

// ClaudePrefix is what Claude Code puts before the names of the tools of troupe's plugin.
const ClaudePrefix = "mcp__plugin_troupe_troupe__"

// DirectorCommand is the text of Claude Code's /dvibe, which puts the user's words in place of $ARGUMENTS.
const DirectorCommand = "From now on you are the director: DSH workers edit and run commands; you read, plan, brief and review. " +
	"Do not edit files or run builds yourself. Hand that to workers with troupe's dsh_* tools, as that server's instructions say.\n\n" +
	"If the request below is just `off`, stop directing instead, and work as usual; live workers go on. " +
	"If it is empty or `on`, say in one line that you are ready.\n\nRequest: $ARGUMENTS\n"

// MCPSchema is the tool's Schema for a client, whose waits last as long as it allows.
func (t Tool) MCPSchema() map[string]any {
	schema := t.Schema()
	if t.Name == WaitTool {
		schema["properties"].(map[string]any)["waitMs"].(map[string]any)["description"] = "Leave out to wait as long as possible; 0 only looks."
	}
	return schema
}

// LeavesRunning reports whether a tool sets a run going and returns before it ends.
func LeavesRunning(tool string) bool { return tool == "dsh_spawn" || tool == "dsh_answer" }

// OnlyWaits reports whether a tool spends its time waiting for runs, which go on without it.
func OnlyWaits(tool string) bool { return tool == WaitTool || tool == "dsh_task" }
