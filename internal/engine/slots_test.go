package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"troupe/internal/agent"
	"troupe/internal/run"
	"troupe/internal/throttle"
)

func refuse(t *testing.T, provider *throttle.Throttle) {
	r := provider.NewRequest("m", time.Hour, nil)
	defer r.Close()
	if err := errors.Join(r.Admit(t.Context(), nil), r.End(throttle.Result{Kind: throttle.Refused})); !errors.Is(err, throttle.ErrFinal) {
		t.Fatal(err)
	}
}

func TestAPingLetsOneRunOutOfARefusedQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s slots
		var provider throttle.Throttle
		refuse(t, &provider)
		tickets := make([]ticket, 3)
		for i := range tickets {
			tickets[i] = ticket{granted: make(chan struct{}), provider: &provider}
			s.enter(&tickets[i], 16)
		}
		for i := range 2 {
			<-provider.PingDue()
			provider.PingAccount(t.Context(), func(context.Context) throttle.Result { return throttle.Result{Kind: throttle.Served} })
			if s.regrant(); len(s.held) != 1 || tickets[i].number == 0 {
				t.Fatalf("ping %d: %d slots are taken", i+1, len(s.held))
			}
			s.leave(&tickets[i]) // it has made no request, so the next gets its turn
		}
	})
}

func TestARunBehindARefusalGivesUpItsTurnToRepair(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &driver{engine: &Engine{}, keys: newKeyedEnvironment(nil), transcript: agent.Transcript{
			Append: func(...run.Entry) error { return nil }, Changed: func() {}, Redact: func(text string) string { return text },
		}}
		d.ctx, d.stop = context.WithCancelCause(t.Context())
		d.ticket = &ticket{granted: make(chan struct{}), provider: d.throttle()}
		gaveUp := errors.New("it gave up its turn")
		d.repaired = func() { d.stop(gaveUp) }
		refuse(t, d.throttle())
		if err := d.awaitSlot(); !errors.Is(err, gaveUp) {
			t.Error(err)
		}
	})
}
