// Package tools defines the dsh_* tools, and every text that a directing model reads. Each is carried out through the api.
package tools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/render"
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
	RequestID string
	Tool      string
	Args      json.RawMessage
	Hints     api.ModelHints
	// TeamCheck is the user's check for every run that the call starts. No model can set it.
	TeamCheck string
	// Began is when the model called, so that a retry does not start a wait afresh. No wait goes on past Until, if set.
	Began time.Time
	Until time.Time
	// Polls is set for a caller to which no outcome is pushed. Its waits last until Until, unless it asks for less.
	Polls bool
	// Wakes is set if such a caller is woken when it has news.
	Wakes bool
	// InTransit are the outcomes that reach the model by another way.
	InTransit []run.Receipt
}

// Result is what a tool returns.
type Result struct {
	Message
	IsError bool `json:"isError,omitempty"`
	Card    Card `json:"card"`
	// WaitFor is a run that the call has started and lasts for. The caller waits for it, and kills it on an abort.
	WaitFor string `json:"-"`
}

// invocation is a call with its arguments checked, and the connection of its director.
type invocation struct {
	Call
	args arguments
	conn api.Conn
}

// Invoke carries out a call. A refusal is an error, which Refusal words for the model.
func Invoke(ctx context.Context, conn api.Conn, call Call) (Result, error) {
	i := slices.IndexFunc(All, func(t Tool) bool { return t.Name == call.Tool })
	if i < 0 {
		return Result{}, run.Errorf(run.InvalidRequest, "there is no tool %.50q", call.Tool)
	}
	args, err := All[i].parse(call.Args)
	if err != nil {
		return Result{}, err
	}
	return All[i].run(ctx, invocation{Call: call, args: args, conn: conn})
}

// Refusal is the result of a call that failed.
func Refusal(err error) Result {
	line := render.Cut(render.Indent(run.AsError(err, run.Internal).Line(), indent), maxBody)
	return Result{Message: Message{Text: line}, IsError: true, Card: newCard(Bad, line)}
}

// Plain is a result that the model and the user read alike.
func Plain(tone Tone, lines ...string) Result {
	text := strings.Join(lines, "\n")
	return Result{Message: Message{Text: text}, IsError: tone == Bad, Card: newCard(tone, text)}
}
