package director

import (
	"context"
	"errors"
	"slices"
	"testing"

	"troupe/internal/tools"
)

// outbox is a desk whose every call and collection returns all that is unread and not underway.
type outbox struct {
	Desk
	unread []tools.Receipt
	broken bool
	// meanwhile runs once, after a call has its answer and before the session sees it.
	meanwhile func()
}

func (o *outbox) Collect(_ context.Context, underway []tools.Receipt) (tools.Message, error) {
	ready := slices.DeleteFunc(slices.Clone(o.unread), func(r tools.Receipt) bool { return slices.Contains(underway, r) })
	return tools.Message{Receipts: ready}, nil
}

func (o *outbox) Invoke(ctx context.Context, call tools.Call) (tools.Result, error) {
	message, err := o.Collect(ctx, call.Underway)
	if race := o.meanwhile; race != nil {
		o.meanwhile = nil
		race()
	}
	return tools.Result{Message: message}, err
}

func (o *outbox) Acknowledge(_ context.Context, receipts []tools.Receipt) error {
	if o.broken {
		return errors.New("the store is full")
	}
	o.unread = slices.DeleteFunc(o.unread, func(r tools.Receipt) bool { return slices.Contains(receipts, r) })
	return nil
}

func takes(t *testing.T, s *Session, want ...tools.Receipt) {
	t.Helper()
	if message, err := s.Take(t.Context()); err != nil || !slices.Equal(message.Receipts, want) {
		t.Fatalf("took %v (%v), want %v", message.Receipts, err, want)
	}
}

func settle(t *testing.T, s *Session, has ...tools.Receipt) {
	t.Helper()
	if err := s.Settle(t.Context(), has); err != nil {
		t.Fatal(err)
	}
}

func TestOneMessageIsInFlightAndALostOneIsSentAgain(t *testing.T) {
	desk := &outbox{unread: []tools.Receipt{"a"}}
	s := NewSession(desk)
	takes(t, s, "a")
	desk.unread = append(desk.unread, "b")
	takes(t, s)
	settle(t, s)
	takes(t, s, "a", "b")
	settle(t, s, "a", "b")
	takes(t, s)
}

func TestAToolsOutcomeIsPushedOnlyIfItNeverArrives(t *testing.T) {
	s := NewSession(&outbox{unread: []tools.Receipt{"a", "b"}})
	s.Call(t.Context(), tools.Call{})
	takes(t, s)
	settle(t, s, "a")
	takes(t, s, "b")
}

func TestACallYieldsToAPushThatOvertakesIt(t *testing.T) {
	desk := &outbox{unread: []tools.Receipt{"a"}}
	s := NewSession(desk)
	desk.meanwhile = func() { takes(t, s, "a") }
	if got := s.Call(t.Context(), tools.Call{}).Receipts; len(got) > 0 {
		t.Fatalf("the call also returned %v", got)
	}
}

func TestAFailedAcknowledgementRepeatsNothing(t *testing.T) {
	desk := &outbox{unread: []tools.Receipt{"a"}, broken: true}
	s := NewSession(desk)
	takes(t, s, "a")
	if s.Settle(t.Context(), []tools.Receipt{"a"}) == nil {
		t.Fatal("the failure went unreported")
	}
	takes(t, s)
	desk.broken = false
	settle(t, s, "a")
	takes(t, s)
}

func TestANewSessionSkipsWhatItsContextHas(t *testing.T) {
	s := NewSession(&outbox{unread: []tools.Receipt{"stored before a crash", "missed"}})
	settle(t, s, "stored before a crash")
	takes(t, s, "missed")
}
