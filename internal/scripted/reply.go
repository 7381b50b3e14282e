package scripted

import (
	"encoding/json"
	"net/http"
)

// Reply is what the model answers, or how it fails.
type Reply struct {
	Text   string
	Calls  []Call
	CutOff bool // the answer stopped at the token limit
	// StopReason is sent in place of the dialect's own.
	StopReason string

	Status int // when set, an HTTP error with Body instead of an answer
	Body   string
	Header http.Header

	Stall bool // open the stream, then send nothing
	// KeepAlives opens the stream, sends only comments, and ends it.
	KeepAlives bool
	Drop       bool // drop the connection after Text and Calls, before the answer ends
	// StreamError follows Text and Calls in place of a stop reason, and NoStopReason leaves that out. The stream still ends as usual.
	StreamError  string
	NoStopReason bool
	// StreamErrorType is sent in place of the dialect's type for a server's error.
	StreamErrorType string

	Usage     Usage // estimated from the sizes of request and reply when zero
	NoUsage   bool  // the answer has no counts
	NullCount bool  // Messages reports cache writes as null, as the protocol allows
}

// Usage is a call's token count. Input excludes Cached, as in troupe's envelopes.
type Usage struct {
	Input, Cached, Output int
	// CacheWrites is more input, which only Messages reports.
	CacheWrites int
}

// Say answers with text and ends the turn.
func Say(text string) Reply { return Reply{Text: text} }

// GiveUp is the reply with which a worker fails its run.
func GiveUp(reason string) Reply { return Tool("give_up", map[string]any{"reason": reason}) }

// Tool calls one tool.
func Tool(name string, args map[string]any) Reply {
	return Reply{Calls: []Call{{Name: name, Args: args}}}
}

// Bash runs a command with DSH's bash tool.
func Bash(command string) Reply {
	return Tool("bash", map[string]any{"command": command, "description": "Run a command"})
}

// Fail answers with an HTTP error, in a body that clients of both dialects read.
func Fail(status int, message string) Reply {
	body, _ := json.Marshal(object{"type": "error", "error": object{"type": "api_error", "message": message}}) // strings always encode
	return Reply{Status: status, Body: string(body)}
}
