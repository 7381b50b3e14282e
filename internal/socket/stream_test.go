package socket

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/run"
)

type buffer struct{ bytes.Buffer }

func (*buffer) Close() error { return nil }

func FuzzLineStream(f *testing.F) {
	for _, seed := range []string{`{"id":1,"method":"hello"}` + "\n", "\"a\\nb\"\r\n[1]", "\n", "{", "\xff\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		const limit = 256
		in, out := &buffer{}, &buffer{}
		in.Write(input)
		reader, relay := NewStream(in, limit, limit), NewStream(out, 8*limit, 8*limit)
		for {
			var sent, received any
			if reader.ReadObject(&sent) != nil {
				return
			}
			if err := errors.Join(relay.WriteObject(sent), relay.ReadObject(&received)); err != nil {
				t.Fatalf("%q does not pass through: %v", input, err)
			}
			want, _ := json.Marshal(sent)
			if got, _ := json.Marshal(received); !bytes.Equal(got, want) {
				t.Fatalf("%s arrived as %s", want, got)
			}
		}
	})
}

func FuzzDecodeError(f *testing.F) {
	f.Add(int64(codeFailed), "no such run", []byte(`"invalid_request"`))
	f.Add(int64(-32601), "", []byte(`{`))
	f.Fuzz(func(t *testing.T, code int64, message string, data []byte) {
		err := DecodeError(&jsonrpc2.Error{Code: code, Message: message, Data: (*json.RawMessage)(&data)})
		if again := DecodeError(EncodeError(err)); again.Error() != err.Error() || *run.AsError(again, "") != *run.AsError(err, "") {
			t.Fatalf("%#v came back as %#v", err, again)
		}
	})
}

func TestALineOverTheLimitIsNeitherSentNorRead(t *testing.T) {
	wire := &buffer{}
	text := string(bytes.Repeat([]byte("x"), 100))
	if err := NewStream(wire, 50, 50).WriteObject(text); !errors.Is(err, ErrTooLarge) || wire.Len() > 0 {
		t.Errorf("writing: %v", err)
	}
	wire.WriteString(`"` + text + `"` + "\n")
	if err := NewStream(wire, 50, 50).ReadObject(&text); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("reading: %v", err)
	}
}
