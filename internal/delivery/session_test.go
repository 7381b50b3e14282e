package delivery

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// outbox is a daemon whose outcomes are named by their receipts. A wait gets the first that is unread and not in transit.
type outbox struct {
	unread []run.Receipt
	broken bool
	// meanwhile runs once, after a wait has its answer and before the session sees it.
	meanwhile func()
}

func (o *outbox) ready(inTransit []run.Receipt) (outcomes []api.Outcome) {
	for _, receipt := range o.unread {
		if id, _, _ := strings.Cut(string(receipt), ":"); !slices.Contains(inTransit, receipt) {
			outcomes = append(outcomes, api.Outcome{Run: run.Run{ID: id}})
		}
	}
	return outcomes
}

func (o *outbox) Call(_ context.Context, method string, params, result any) error {
	switch method {
	case string(api.Unread):
		*result.(*[]api.Outcome) = o.ready(params.([]run.Receipt))
	case string(api.Wait):
		if ready := o.ready(params.(api.WaitRequest).InTransit); len(ready) > 0 {
			result.(*api.Waited).Outcome = &ready[0]
		}
		if race := o.meanwhile; race != nil {
			o.meanwhile = nil
			race()
		}
	case string(api.Acknowledge):
		if o.broken {
			return errors.New("the store is full")
		}
		o.unread = slices.DeleteFunc(o.unread, func(r run.Receipt) bool { return slices.Contains(params.([]run.Receipt), r) })
	}
	return nil
}

func takes(t *testing.T, s *Session, want ...run.Receipt) {
	t.Helper()
	if message, err := s.Take(t.Context()); err != nil || !slices.Equal(message.Receipts, want) {
		t.Fatalf("took %v (%v), want %v", message.Receipts, err, want)
	}
}

func settle(t *testing.T, s *Session, has ...run.Receipt) {
	t.Helper()
	if err := s.Settle(t.Context(), has); err != nil {
		t.Fatal(err)
	}
}

func TestOneMessageIsInFlightAndALostOneIsSentAgain(t *testing.T) {
	daemon := &outbox{unread: []run.Receipt{"a:"}}
	s := NewSession(daemon)
	takes(t, s, "a:")
	daemon.unread = append(daemon.unread, "b:")
	takes(t, s)
	settle(t, s)
	takes(t, s, "a:", "b:")
	settle(t, s, "a:", "b:")
	takes(t, s)
}

func TestAToolsOutcomeIsPushedOnlyIfItNeverArrives(t *testing.T) {
	s := NewSession(&outbox{unread: []run.Receipt{"a:", "b:"}})
	s.Call(t.Context(), tools.Call{Tool: tools.WaitTool})
	s.Call(t.Context(), tools.Call{Tool: tools.WaitTool})
	takes(t, s)
	settle(t, s, "a:")
	takes(t, s, "b:")
}

func TestACallYieldsToAPushThatOvertakesIt(t *testing.T) {
	daemon := &outbox{unread: []run.Receipt{"a:"}}
	s := NewSession(daemon)
	daemon.meanwhile = func() { takes(t, s, "a:") }
	if got := s.Call(t.Context(), tools.Call{Tool: tools.WaitTool}).Receipts; len(got) > 0 {
		t.Fatalf("the call also returned %v", got)
	}
}

func TestAFailedAcknowledgementRepeatsNothing(t *testing.T) {
	daemon := &outbox{unread: []run.Receipt{"a:"}, broken: true}
	s := NewSession(daemon)
	takes(t, s, "a:")
	if s.Settle(t.Context(), []run.Receipt{"a:"}) == nil {
		t.Fatal("the failure went unreported")
	}
	takes(t, s)
	daemon.broken = false
	settle(t, s, "a:")
	takes(t, s)
}

func TestANewSessionSkipsWhatItsContextHas(t *testing.T) {
	s := NewSession(&outbox{unread: []run.Receipt{"stored before a crash:", "missed:"}})
	settle(t, s, "stored before a crash:")
	takes(t, s, "missed:")
}
