// Package tools defines the dsh_* tools, and every text that a directing model reads. The daemon carries them out.
package tools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"troupe/internal/crew"
	"troupe/internal/run"
)

// Tool is one entry of the table.
type Tool struct {
	Name        string
	Description string
	Params      []Param
	// ReadOnly is set for a tool that starts, steers and stops nothing.
	ReadOnly bool
	// Blocking is set for a tool that a director with pushed outcomes does without.
	Blocking bool

	run func(ctx context.Context, c invocation) (Result, error)
}

// Call is a model's use of a tool.
type Call struct {
	// RequestID makes a retry harmless.
	RequestID string          `json:"requestId"`
	Tool      string          `json:"tool"`
	Args      json.RawMessage `json:"args,omitempty"`
	Hints     crew.ModelHints `json:"hints,omitzero"`
	// TeamCheck is the user's check for every run that the call starts. No model can set it.
	TeamCheck string `json:"teamCheck,omitempty"`
	// Began is when the model called, so that a retry does not start a wait afresh. No wait goes on past Until, if set.
	Began time.Time `json:"began"`
	Until time.Time `json:"until,omitzero"`
	// Underway are the outcomes that reach the model by another way.
	Underway []Receipt `json:"underway,omitempty"`
}

// Result is what a tool returns.
type Result struct {
	Message
	IsError bool `json:"isError,omitempty"`
	Card    Card `json:"card"`
	// Attend is a run that the call has started and lasts for. The caller waits for it, and kills it on an abort.
	Attend string `json:"attend,omitempty"`
}

// invocation is a call with its arguments checked, and the client that makes it.
type invocation struct {
	Call
	args   arguments
	client *crew.Client
}

// Invoke carries out a call. A refusal is an error, which Refusal words for the model.
func Invoke(ctx context.Context, client *crew.Client, call Call) (Result, error) {
	i := slices.IndexFunc(All, func(t Tool) bool { return t.Name == call.Tool })
	if i < 0 {
		return Result{}, run.Errorf(run.InvalidRequest, "there is no tool %.50q", call.Tool)
	}
	args, err := All[i].parse(call.Args)
	if err != nil {
		return Result{}, err
	}
	return All[i].run(ctx, invocation{Call: call, args: args, client: client})
}

// Refusal is the result of a call that failed.
func Refusal(err error) Result {
	line := run.Cut(run.Indent(run.AsError(err, run.Internal).Line(), indent), maxBody)
	return Result{Message: Message{Text: line}, IsError: true, Card: newCard(Bad, line)}
}

// Plain is a result that the model and the user read alike.
func Plain(tone Tone, lines ...string) Result {
	text := strings.Join(lines, "\n")
	return Result{Message: Message{Text: text}, IsError: tone == Bad, Card: newCard(tone, text)}
}
