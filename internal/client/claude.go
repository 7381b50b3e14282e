package client

import (
	"strings"

	"troupe/internal/lazy"
)

// claudeSession matches what Claude Code adds to the shell's environment. Some of it would let a worker send messages to the conversation.
var claudeSession = lazy.Regexp(`^CLAUDE(CODE|_PID|_EFFORT|_ENV_FILE|_PROJECT_DIR|_PLUGIN_\w+|_CODE_(ENTRYPOINT|(MESSAGING|SESSION|CHILD|LAUNCHED|PERSONS|STARTER)_\w+))$`)

func isShells(name string) bool {
	return !strings.HasPrefix(name, "CLAUDE") || !claudeSession().MatchString(name)
}
