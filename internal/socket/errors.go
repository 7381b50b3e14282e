package socket

import (
	"encoding/json"
	"errors"
	"io"
	"log"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/run"
)

// CancelMethod is a notification, with a Cancellation. The cancelled request is still answered.
const CancelMethod = "cancel"

// Cancellation names a request.
type Cancellation struct {
	ID jsonrpc2.ID `json:"id"`
}

// ErrWorker refuses a client that has not proved that it is outside the sandbox.
var ErrWorker = run.Errorf(run.InvalidRequest, "workers cannot command troupe: do the work yourself, or ask the director with ask_director")

// JSON-RPC error codes. A codeFailed error has the run.Code as its data.
const (
	codeFailed       = 1
	codeStopping     = 2
	codeNotInstalled = 3
)

// EncodeError is an error as it crosses the socket.
func EncodeError(err error) *jsonrpc2.Error {
	wire := &jsonrpc2.Error{Code: codeFailed, Message: err.Error()}
	switch {
	case errors.Is(err, api.ErrStopping):
		wire.Code = codeStopping
	case errors.Is(err, dsh.ErrNotInstalled):
		wire.Code = codeNotInstalled
	default:
		wire.SetError(run.AsError(err, run.Internal).Code)
	}
	return wire
}

// DecodeError undoes EncodeError.
func DecodeError(wire *jsonrpc2.Error) error {
	switch wire.Code {
	case codeStopping:
		return api.ErrStopping
	case codeNotInstalled:
		return dsh.ErrNotInstalled
	}
	failure := &run.Error{Code: run.Internal, Message: wire.Message}
	if wire.Data != nil {
		_ = json.Unmarshal(*wire.Data, &failure.Code) // otherwise it stays internal
	}
	return failure
}

// Quiet keeps the library from logging messages, which hold environments.
var Quiet = jsonrpc2.SetLogger(log.New(io.Discard, "", 0))
