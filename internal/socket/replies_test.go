package socket

import (
	"encoding/json"
	"testing"

	"github.com/sourcegraph/jsonrpc2"
)

func TestAnExpectedResultGoesPastTheLibrary(t *testing.T) {
	const text = `{"a":1,"result":[2],"jsonrpc":"2.0"}`
	result := json.RawMessage(text)
	for name, c := range map[string]struct {
		sent             jsonrpc2.Response
		taken, remaining string
	}{
		"expected":  {jsonrpc2.Response{ID: jsonrpc2.ID{Num: 7}, Result: &result}, text, "null"},
		"another's": {jsonrpc2.Response{ID: jsonrpc2.ID{Num: 8}, Result: &result}, "", text},
		"an error":  {jsonrpc2.Response{ID: jsonrpc2.ID{Num: 7}, Error: &jsonrpc2.Error{Data: &result}}, "", text},
	} {
		replies := &Replies{Stream: NewStream(&buffer{}, MaxReply, MaxReply)}
		taken, forget := replies.Expect(7)
		var got jsonrpc2.Response
		if err := replies.WriteObject(c.sent); err != nil {
			t.Fatal(err)
		} else if err := replies.ReadObject(&got); err != nil {
			t.Fatal(err)
		}
		if forget(); got.Error != nil {
			got.Result = got.Error.Data
		}
		if got.ID != c.sent.ID || string(*taken) != c.taken || string(*got.Result) != c.remaining {
			t.Errorf("%s: %s was taken, and the library has %s for %v", name, *taken, *got.Result, got.ID)
		}
	}
}
