// Package daemon serves the crew on a unix socket, starts when a client needs it, and has that client.
package daemon

import (
	"encoding/json"
	"errors"
	"io"
	"log"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/crew"
	"troupe/internal/dsh"
	"troupe/internal/run"
)

// protocolVersion changes whenever a message does. The methods hello and stop never change, so that
// any client can replace any daemon.
const protocolVersion = 1

// Method is a request to the daemon, with the types of its parameters and its result.
type Method[P, R any] string

// None is an empty parameter or result.
type None struct{}

// The requests of an attached client.
const (
	Spawn       Method[crew.SpawnRequest, crew.Started]     = "spawn"
	Wait        Method[crew.WaitRequest, crew.Waited]       = "wait"
	Acknowledge Method[[]string, None]                      = "acknowledge"
	Send        Method[crew.SendRequest, crew.Receipt]      = "send"
	Kill        Method[crew.KillRequest, []crew.Kill]       = "kill"
	List        Method[crew.ListRequest, []crew.Listed]     = "list"
	Logs        Method[crew.LogsRequest, crew.LogsPage]     = "logs"
	Usage       Method[crew.UsageRequest, crew.UsageReport] = "usage"
	Models      Method[None, crew.Catalog]                  = "models"
)

// The requests about the connection and the daemon itself. All but hello need the proof that it asks for.
const (
	hello  Method[None, greeting]   = "hello"
	attach Method[attachment, None] = "attach"
	status Method[None, Status]     = "status"
	stop   Method[None, None]       = "stop"
	// cancel is a notification. The cancelled request is still answered.
	cancel = "cancel"
)

type greeting struct {
	Protocol int `json:"protocol"`
	// Built is the modification time of the daemon's executable, in Unix nanoseconds.
	Built int64 `json:"built"`
	// Nonce names the file that the client must create in the proof directory.
	Nonce string `json:"nonce"`
}

type attachment struct {
	Caller crew.Caller `json:"caller"`
	// Recover asks to set the director's interrupted runs going again.
	Recover bool `json:"recover"`
}

type cancellation struct {
	ID jsonrpc2.ID `json:"id"`
}

// Status describes a running daemon.
type Status struct {
	PID   int          `json:"pid"`
	Hosts []HostStatus `json:"hosts"`
	// Runs counts those that are live.
	Runs int `json:"runs"`
}

// HostStatus describes a DSH process.
type HostStatus struct {
	PID int `json:"pid"`
}

// JSON-RPC error codes. A codeFailed error has the run.Code as its data.
const (
	codeFailed       = 1
	codeStopping     = 2
	codeNotInstalled = 3
)

func encodeError(err error) *jsonrpc2.Error {
	wire := &jsonrpc2.Error{Code: codeFailed, Message: err.Error()}
	switch {
	case errors.Is(err, crew.ErrStopping):
		wire.Code = codeStopping
	case errors.Is(err, dsh.ErrNotInstalled):
		wire.Code = codeNotInstalled
	default:
		wire.SetError(run.AsError(err, run.Internal).Code)
	}
	return wire
}

func decodeError(wire *jsonrpc2.Error) error {
	switch wire.Code {
	case codeStopping:
		return crew.ErrStopping
	case codeNotInstalled:
		return dsh.ErrNotInstalled
	}
	failure := &run.Error{Code: run.Internal, Message: wire.Message}
	if wire.Data != nil {
		_ = json.Unmarshal(*wire.Data, &failure.Code) // otherwise it stays internal
	}
	return failure
}

// quiet keeps the library from logging messages, which hold environments.
var quiet = jsonrpc2.SetLogger(log.New(io.Discard, "", 0))
