package socket

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
)

// Replies is a client's Stream. It takes results past the JSON-RPC library, which would parse each a dozen times.
type Replies struct {
	*Stream
	// expected has a *json.RawMessage for each id.
	expected sync.Map
}

// Expect has the result of a request put in *result, and the library given null in its place. It stays nil for a
// reply that the library must read itself. Call forget once nobody waits.
func (r *Replies) Expect(id uint64) (result *json.RawMessage, forget func()) {
	result = new(json.RawMessage)
	r.expected.Store(id, result)
	return result, func() { r.expected.Delete(id) }
}

func (r *Replies) ReadObject(into any) error {
	line, err := r.readLine()
	if err != nil {
		return err
	}
	const start, middle, end = `{"id":`, `,"result":`, `,"jsonrpc":"2.0"}`
	rest, starts := bytes.CutPrefix(line, []byte(start))
	rest, ends := bytes.CutSuffix(rest, []byte(end))
	number, text, split := bytes.Cut(rest, []byte(middle))
	if id, err := strconv.ParseUint(string(number), 10, 64); err == nil && starts && ends && split {
		if result, expected := r.expected.LoadAndDelete(id); expected {
			*result.(*json.RawMessage) = bytes.Clone(text)
			line = fmt.Append(nil, start, id, middle, "null", end)
		}
	}
	return json.Unmarshal(line, into)
}
