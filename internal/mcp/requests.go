package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"troupe/internal/lazy"
)

// maxRequest is the limit that docs/reliability.md states.
const maxRequest = 16 << 20

// requests passes on a client's lines, and itself refuses one that is too long: the SDK would hang up.
type requests struct {
	lines   *bufio.Reader
	answers io.Writer
	rest    []byte
	// timeout is when the client last cancelled a call for taking too long, in Unix milliseconds.
	timeout atomic.Int64
}

// timeoutReason matches how clients word that. MCP has no code for it, and the SDK does not pass the reason on.
var timeoutReason = lazy.Regexp(`(?i)time[d -]*out|deadline`)

func (r *requests) noteCancellation(line []byte) {
	var notice struct {
		Method string
		Params struct{ Reason string }
	}
	if bytes.Contains(line, []byte("cancelled")) && json.Unmarshal(line, &notice) == nil &&
		notice.Method == "notifications/cancelled" && timeoutReason().MatchString(notice.Params.Reason) {
		r.timeout.Store(time.Now().UnixMilli())
	}
}

// timedOut reports whether a call that has just been cancelled ran out of time, and was not stopped by the user.
func (r *requests) timedOut() bool {
	return time.Since(time.UnixMilli(r.timeout.Load())) < 2*time.Second
}

func (r *requests) Read(b []byte) (int, error) {
	for len(r.rest) == 0 {
		line, err := r.lines.ReadBytes('\n')
		if len(line) > maxRequest {
			line, err = nil, r.refuse(line)
		}
		r.noteCancellation(line)
		if r.rest = line; len(line) == 0 && err != nil {
			return 0, err
		}
	}
	n := copy(b, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (r *requests) refuse(line []byte) error {
	var request struct {
		ID     json.RawMessage
		Method string
	}
	if json.Unmarshal(line, &request) == nil && (request.ID == nil || request.Method == "") {
		return nil // nothing waits for an answer
	}
	return json.NewEncoder(r.answers).Encode(map[string]any{"jsonrpc": "2.0", "id": request.ID, "error": jsonrpc.Error{
		Code:    jsonrpc.CodeInvalidRequest,
		Message: fmt.Sprintf("the request is over the limit of %d MiB; put long text in a file, and name the file", maxRequest>>20),
	}})
}

// output keeps apart the lines of its two writers.
type output struct {
	mu sync.Mutex
	to io.Writer
}

func (o *output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(line)
}

func (*output) Close() error { return nil }
