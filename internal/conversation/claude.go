package conversation

import (
	"os"
	"strconv"
	"time"
)

// Hook is what Claude Code gives a hook.
type Hook struct {
	Event      string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Agent      string `json:"agent_id"`
	Prompt     string `json:"prompt_id"`
	Dir        string `json:"cwd"`
	Transcript string `json:"transcript_path"`
	// Source is why a session starts.
	Source string `json:"source"`
	// Mode is the permission mode.
	Mode    string `json:"permission_mode"`
	Tool    string `json:"tool_name"`
	ToolUse string `json:"tool_use_id"`
}

// Caller is the hook's conversation. A sub-agent is one of its own.
func (h Hook) Caller() Caller {
	if h.Agent != "" {
		return Caller{Director: "claude:" + h.Session + "/" + h.Agent, Dir: h.Dir, Unwakeable: true}
	}
	return Caller{Director: "claude:" + h.Session, Dir: h.Dir, Transcript: h.Transcript, Turn: h.Prompt}
}

// ForegroundLimit ends a call before Claude Code moves it to the background, from where its result would come in the user's role.
// It is zero where that does not happen.
func ForegroundLimit() time.Duration {
	if !Attended() && os.Getenv("CLAUDE_CODE_ENTRYPOINT") != "cli" && os.Getenv("CLAUDE_AUTO_BACKGROUND_TASKS") == "" {
		return 0
	}
	limit := 2 * time.Minute
	if ms, err := strconv.Atoi(os.Getenv("CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS")); err == nil {
		limit = time.Duration(max(ms, 0)) * time.Millisecond // zero is never
	}
	return limit - limit/4
}

// Attended reports whether the Claude Code that runs this hook has a user, and so runs a waiting hook in the background.
func Attended() bool { return os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") == "1" }
