// Package clients runs the real Claude Code, Codex and opencode as directors, against the scripted model.
package clients

import (
	"testing"

	"troupe/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
