package scripted

import (
	"slices"
	"strings"
)

// Request is one model call, whichever dialect it arrived in.
type Request struct {
	Model     string
	Effort    string // "off" when the client disabled thinking, empty when it named no effort
	MaxTokens int
	Key       string
	System    string // the prompt in force
	Tools     []string
	Messages  []Message
	Raw       []byte
}

// Message is one entry of the conversation. Each tool result is a message of its own.
type Message struct {
	Role  string // user, assistant or tool
	Text  string
	Calls []Call
}

// Call is the model's use of a tool.
type Call struct {
	Name string
	Args map[string]any
	// RawArgs, in a reply, is sent in place of Args, and need not be JSON.
	RawArgs string
}

const (
	roleUser      = "user"
	roleAssistant = "assistant"
	roleTool      = "tool"
)

// Step is the number of assistant messages so far.
func (r Request) Step() int {
	steps := 0
	for _, m := range r.Messages {
		if m.Role == roleAssistant {
			steps++
		}
	}
	return steps
}

// Has reports whether the text of any message contains text.
func (r Request) Has(text string) bool { return r.Count(text) > 0 }

// Count is how often text occurs in the messages' text. It leaves out the
// system prompt and the arguments of calls.
func (r Request) Count(text string) int {
	count := 0
	for _, m := range r.Messages {
		count += strings.Count(m.Text, text)
	}
	return count
}

// LastResult is the newest tool result, or empty if there is none.
func (r Request) LastResult() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == roleTool {
			return m.Text
		}
	}
	return ""
}

// Since is all user and tool text after the last assistant message, joined by newlines.
func (r Request) Since() string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == roleAssistant {
			texts = nil
		} else {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, "\n")
}
