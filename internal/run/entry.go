package run

import (
	"encoding/json"
	"strings"
	"time"
)

// EntryKind says what an Entry records.
type EntryKind string

// The kinds of transcript entry.
const (
	EntryBrief   EntryKind = "brief"   // the task or answer that began the run
	EntrySteer   EntryKind = "steer"   // a text that the worker has read
	EntryText    EntryKind = "text"    // what the worker said
	EntryCall    EntryKind = "call"    // a tool call: Tool, and its JSON arguments in Text
	EntryResult  EntryKind = "result"  // what a tool returned
	EntryUsage   EntryKind = "usage"   // the tokens of one model request
	EntryNote    EntryKind = "note"    // troupe's own remark
	EntryOpening EntryKind = "opening" // what troupe sent the worker back with
	EntryEnd     EntryKind = "end"     // how the run ended

	EntryDecision EntryKind = "decision" // what a Lead's score decided
	EntryWork     EntryKind = "work"     // what a Lead was told of its workers
	EntryReport   EntryKind = "report"   // what its reporter wrote
	EntryQuestion EntryKind = "question" // what it has asked the user, with Tool if by one
	EntryPlan     EntryKind = "plan"     // what it has proposed to them
	EntrySpawn    EntryKind = "spawn"    // a brief that it gave a worker
	EntryAnswer   EntryKind = "answer"   // its answer to a worker
	EntrySend     EntryKind = "send"     // a steer that it sent one
)

// Entry is one item of a run's transcript.
type Entry struct {
	Seq   int64     `json:"seq"`
	RunID string    `json:"runId"`
	Time  time.Time `json:"time"`
	Kind  EntryKind `json:"kind"`
	Tool  string    `json:"tool,omitempty"`
	Text  string    `json:"text,omitempty"`
	Usage Usage     `json:"usage,omitzero"`
}

// CallArgs are the arguments of DSH's own tools that are worth showing.
type CallArgs struct {
	Command  string `json:"command"`
	Path     string `json:"file_path"`
	Pattern  string `json:"pattern"`
	Content  string `json:"content"`
	Old      string `json:"old_string"`
	New      string `json:"new_string"`
	Question string `json:"question"`
}

// Args decodes a call's arguments. A model may send anything, so what does not fit is left empty.
func (e Entry) Args() CallArgs {
	var args CallArgs
	_ = json.Unmarshal([]byte(e.Text), &args)
	return args
}

// Call describes a tool call, such as "$ go test" or "edit main.go".
func (e Entry) Call() string {
	args := e.Args()
	if args.Command != "" && args.Path == "" {
		return "$ " + args.Command
	}
	for _, subject := range []string{args.Path, args.Pattern, args.Question} {
		if subject != "" {
			return e.Tool + " " + subject
		}
	}
	return strings.TrimSpace(e.Tool + " " + e.Text)
}
