package dsh

import (
	"strings"
	"testing"

	"troupe/internal/run"
	"troupe/internal/throttle"
)

func TestFailuresAreClassedByTheirTrueCause(t *testing.T) {
	stream, answered := Wire{Status: 200, Stream: true}, Wire{Status: 200, Stream: true, Received: 4}
	for _, c := range []struct {
		failure Failure
		wire    Wire
		known   bool
		kind    throttle.Kind
		says    string
	}{
		{failure: Failure{"SERVER", "quota service is down; check billing", 503, 0}, kind: throttle.Down, says: "kept failing"},
		{failure: Failure{"SERVER", "oops", 500, 0}, kind: throttle.Broken},
		{failure: Failure{"SERVER", "no such method", 501, 0}, kind: throttle.Final},
		{failure: Failure{"HTTP_408", "", 408, 0}, kind: throttle.Broken},
		{failure: Failure{"AUTH", "upstream 401 at the gateway", 502, 0}, kind: throttle.Broken},
		{failure: Failure{"QUOTA", "Quota exceeded", 429, 0}, kind: throttle.Limited},
		{failure: Failure{"QUOTA", "You exceeded your current quota, check your billing details. Please retry in 20s", 429, 0}, kind: throttle.Limited},
		{failure: Failure{"QUOTA", "You exceeded your current quota, check your billing details", 429, 0}, kind: throttle.Refused, says: "top it up"},
		{failure: Failure{"RATE_LIMIT", "Request too large for m on tokens per min", 429, 0}, kind: throttle.Final, says: "too large"},
		{failure: Failure{"HTTP_402", "", 402, 0}, kind: throttle.Refused, says: "top it up"},
		{failure: Failure{"AUTH", "Your input was flagged", 403, 0}, kind: throttle.Final, says: "content filter"},
		{failure: Failure{"INVALID_REQUEST", "it is too long [exceed_context_size_error]", 400, 0}, kind: throttle.Final, says: "`contextWindow`"},
		{failure: Failure{"INVALID_REQUEST", "Model Not Exist", 400, 0}, kind: throttle.Final, says: "model's name"},
		{failure: Failure{Code: "TRANSPORT"}, kind: throttle.Unreached, says: "URL"},
		{failure: Failure{Code: "TRANSPORT"}, known: true, kind: throttle.Broken},
		{failure: Failure{Code: "TRANSPORT"}, wire: answered, kind: throttle.Broken},
		{failure: Failure{Code: "STREAM_CLOSED"}, wire: Wire{Status: 200}, kind: throttle.Unreached, says: "URL"},
		{failure: Failure{Code: "STREAM_CLOSED"}, wire: stream, kind: throttle.Down},
		{failure: Failure{Code: "TRANSPORT", Message: "Stream ended without finish_reason"}, wire: stream, kind: throttle.Down},
		{failure: Failure{Code: "TIMEOUT"}, wire: stream, kind: throttle.Broken},
		{failure: Failure{Code: "PI_AI_ERROR", Message: `{"type":"overloaded_error"}`}, wire: stream, kind: throttle.Down},
		{failure: Failure{Code: "PI_AI_ERROR", Message: "out of memory"}, wire: answered, kind: throttle.Broken},
		{failure: Failure{Code: "PI_AI_ERROR", Message: "Provider finish_reason: content_filter"}, wire: answered, kind: throttle.Final},
		{failure: Failure{Code: "ABORTED"}, wire: stream, kind: throttle.Final},
	} {
		if c.wire.Status == 0 {
			c.wire.Status = c.failure.Status
		}
		kind, text := Exchange{Failure: c.failure, Wire: c.wire}.Result(c.known).Kind, c.failure.explain().Message
		if kind != c.kind || !strings.Contains(text, c.says) {
			t.Errorf("%+v is of kind %d: %s", c, kind, text)
		}
	}
}

func TestOnlyAnAnswerWithoutCountsIsEstimated(t *testing.T) {
	answered, reported := Wire{Sent: 4000, Received: 40}, run.Usage{Cached: 7, Output: 3}
	for x, want := range map[Exchange]run.Usage{
		{Wire: answered}:                  {Input: 1001, Output: 11, Estimated: true},
		{Wire: answered, Usage: reported}: reported,
		{Wire: Wire{Sent: 4000}}:          {},
	} {
		if got := x.Cost(); got != want {
			t.Errorf("%+v costs %+v", x, got)
		}
	}
}
