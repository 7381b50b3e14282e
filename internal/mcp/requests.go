package mcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxRequest is the limit that docs/reliability.md states.
const maxRequest = 16 << 20

// requests passes on a client's lines, and itself refuses one that is too long: the SDK would hang up.
type requests struct {
	lines   *bufio.Reader
	answers io.Writer
	rest    []byte
}

func (r *requests) Read(b []byte) (int, error) {
	for len(r.rest) == 0 {
		line, err := r.lines.ReadBytes('\n')
		if len(line) > maxRequest {
			line, err = nil, r.refuse(line)
		}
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
