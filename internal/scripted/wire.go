package scripted

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
)

type object = map[string]any

// A dialect is one provider protocol.
type dialect struct {
	parse func(body []byte) (Request, error)
	// stream returns the events that carry the answer, and those that end it, the first of which has the stop reason.
	stream func(a answer) (content, ending []event)
	// streamError reports a failure in the middle of a stream.
	streamError func(kind, message string) event
}

// An event is one server-sent event. Its data is an object, or a string sent as it is.
type event struct {
	name string
	data any
}

// An answer is a Reply made ready for the wire.
type answer struct {
	id, model, text, stop      string
	calls                      []encodedCall
	cutOff, nullCount, noUsage bool
	usage                      Usage
}

type encodedCall struct{ id, name, args string }

const bytesPerToken = 4

func newAnswer(req Request, reply Reply) (answer, error) {
	a := answer{
		id: "msg_" + rand.Text(), model: req.Model, text: reply.Text,
		stop: reply.StopReason, cutOff: reply.CutOff, usage: reply.Usage, nullCount: reply.NullCount, noUsage: reply.NoUsage,
	}
	size := len(reply.Text)
	for _, call := range reply.Calls {
		if call.Args == nil {
			call.Args = object{}
		}
		args, err := json.Marshal(call.Args)
		if err != nil {
			return answer{}, fmt.Errorf("encode the arguments of %s: %w", call.Name, err)
		}
		// Random, not counted: a resumed session holds the ids of an earlier server.
		a.calls = append(a.calls, encodedCall{"call_" + rand.Text(), call.Name, cmp.Or(call.RawArgs, string(args))})
		size += len(args)
	}
	if a.usage == (Usage{}) {
		a.usage = Usage{Input: len(req.Raw)/bytesPerToken + 1, Output: size/bytesPerToken + 1}
	}
	return a, nil
}

// stopReason picks among a dialect's names for the three ways an answer ends.
func (a answer) stopReason(done, calling, cutOff string) string {
	switch {
	case a.stop != "":
		return a.stop
	case a.cutOff:
		return cutOff
	case len(a.calls) > 0:
		return calling
	default:
		return done
	}
}

// content is a message body, which both dialects write as a string or as a list of blocks.
type content []block

type block struct {
	Type    string  `json:"type"`
	Text    string  `json:"text"`
	Name    string  `json:"name"`
	Input   object  `json:"input"`
	Content content `json:"content"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if b.Type == "text" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// thinking is the switch with which both dialects say the effort "off".
type thinking struct {
	Type string `json:"type"`
}

func (t thinking) effort(named string) string {
	if t.Type == "disabled" {
		return "off"
	}
	return named
}
