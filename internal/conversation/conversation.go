// Package conversation learns from Claude Code and Codex what MCP does not say: which conversation calls, where that is,
// and what its context has.
package conversation

// Caller is the conversation that makes a call. The zero value is that of a client which tells nothing.
type Caller struct {
	// Director is the same whenever the conversation is resumed.
	Director string `json:"director"`
	Dir      string `json:"dir"`
	// Transcript is the file in which the client records the conversation, if that is known.
	Transcript string `json:"transcript"`
	// Turn changes between two calls if the model has ended a turn.
	Turn string `json:"turn"`
	// Unwakeable is set where the model may have been told to end its turn, and nothing would wake it.
	Unwakeable bool `json:"unwakeable"`
}
