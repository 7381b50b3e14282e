package dsh

import (
	"context"
	"encoding/json"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/panics"
	"troupe/internal/secrets"
)

// Guard judges what a session's tools read and write. It may be asked several things at once.
type Guard func(GuardQuestion) GuardAnswer

// GuardStep says what a Guard is asked.
type GuardStep string

// The steps, with the fields that each sets, and those of its answer.
const (
	GuardCall   GuardStep = "call"   // Tool and Args, before it runs: Refusal and Denied
	GuardResult GuardStep = "result" // Texts of a tool's result, and the Paths that a search found: Closed and Note
	GuardWrite  GuardStep = "write"  // Texts that have masks, for the one file in Paths: Texts or Refusal
	GuardLoad   GuardStep = "load"   // Paths that DSH itself reads for the session, through a link: Closed
)

// GuardQuestion is one step of a tool call.
type GuardQuestion struct {
	Session string    `json:"session"`
	Step    GuardStep `json:"step"`
	Tool    string    `json:"tool"`
	// Args are as the model sent them, so they need not be an object.
	Args  any      `json:"args"`
	Texts []string `json:"texts"`
	Paths []string `json:"paths"`
	// Masks is how many the host has.
	Masks int `json:"masks"`
}

// GuardAnswer has Masks if the host lacks some.
type GuardAnswer struct {
	// Refusal fails the call, and Denied is then reported as an EventDenied.
	Refusal string                `json:"refusal,omitempty"`
	Denied  string                `json:"denied,omitempty"`
	Texts   []string              `json:"texts,omitempty"`
	Closed  []string              `json:"closed,omitempty"`
	Note    string                `json:"note,omitempty"`
	Masks   []secrets.Replacement `json:"masks,omitempty"`
}

// handleGuard does not go through the session's events, so a tool call never waits for the store.
func (h *host) handleGuard(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	var question GuardQuestion
	if req.Params == nil || json.Unmarshal(*req.Params, &question) != nil {
		_ = h.proc.pipe.Close() // as for an event
		return
	}
	h.mu.Lock()
	s := h.sessions[question.Session]
	h.mu.Unlock()
	go func() {
		answer := GuardAnswer{Refusal: "troupe does not run this session"}
		if s != nil {
			if err := panics.Catch(func() error { answer = s.guard(question); return nil }); err != nil {
				answer.Refusal = err.Error()
			}
		}
		_ = conn.Reply(ctx, req.ID, answer) // the session learns that its host is lost
	}()
}

func (h *host) TempDir() string { return ParseEnv(h.proc.cmd.Env)["TMPDIR"] }
