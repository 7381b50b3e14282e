package tools

import (
	"strings"
	"testing"
)

func TestClaudeCodeShowsTheInstructionsAsTheyAre(t *testing.T) {
	const limit = 2048 // it cuts a server's instructions there
	for _, text := range []string{PollingDirective(), WokenDirective()} {
		if len(text) > limit || strings.ContainsAny(text, "⟨<") {
			t.Errorf("%d bytes, or a character that is escaped: %s", len(text), text)
		}
	}
}
