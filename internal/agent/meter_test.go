package agent

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"troupe/internal/awake"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/throttle"
)

// meters gives a test's runs one provider account, and each a time limit of a minute.
func meters(t *testing.T) func() (*Meter, *awake.Allowance) {
	s, err := store.Open(filepath.Join(t.TempDir(), "troupe.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	fail := func(err error) { t.Error(err) }
	account := Account{Store: s, Providers: &throttle.Providers{}, Served: func(run.Model) {}, Transcript: &Transcript{
		Append: func(...run.Entry) error { return nil }, Changed: func() {}, Redact: func(text string) string { return text }, Stop: fail,
	}}
	return func() (*Meter, *awake.Allowance) {
		allowance := &awake.Allowance{}
		allowance.Set(time.Minute, 0)
		t.Cleanup(allowance.Run(func(time.Duration) {}, func() { t.Error("out of time") }))
		m := NewMeter(t.Context(), account, Limits{Outage: time.Hour, Allowance: allowance, CheckBudgets: func() error { return nil }, Fail: fail})
		t.Cleanup(m.Close)
		return m, allowance
	}
}

func ask(m *Meter) <-chan any {
	replies := make(chan any, 1)
	m.Admit(dsh.Event{Reply: func(reply any, _ error) { replies <- reply }})
	return replies
}

var busy = dsh.Event{Failure: dsh.Failure{Code: "SERVER", Status: 503, RetryAfterMs: 20_000}}

func TestNeitherPausesNorFailedTriesUseARunsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, allowance := meters(t)()
		for _, slow := range []time.Duration{30 * time.Second, 5 * time.Minute} {
			<-ask(m)
			time.Sleep(slow)
			if m.Spent(busy); m.Verdict(busy.Failure) != dsh.Retry {
				t.Fatal("no retry")
			}
		}
		if reply := <-ask(m); reply != (dsh.Admitted{Watch: true}) {
			t.Errorf("the probe was told %v", reply)
		}
		m.Answering()
		time.Sleep(10 * time.Second)
		if m.Spent(dsh.Event{}); allowance.Left() != 50*time.Second {
			t.Errorf("%s is left", allowance.Left())
		}
	})
}

func TestARequestThatIsDroppedWhileItWaitsNeverBecomesTheProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newMeter := meters(t)
		dropping, _ := newMeter()
		other, _ := newMeter()
		<-ask(dropping)
		dropping.Spent(busy)
		ask(dropping)
		synctest.Wait()
		dropping.Spent(dsh.Event{Failure: dsh.Failure{Code: "ABORTED"}})
		began := time.Now()
		if <-ask(other); time.Since(began) != 20*time.Second {
			t.Errorf("the other waited %s", time.Since(began))
		}
	})
}

func TestARetryThatIsNeverAnsweredEndsTheRunAfterTheOutageSetting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, _ := meters(t)()
		failed, began := make(chan error), time.Now()
		m.limits.Fail = func(err error) { failed <- err }
		<-ask(m)
		m.Spent(busy)
		<-ask(m)
		if err := <-failed; !run.HasCode(err, run.ModelError) || time.Since(began) != time.Hour {
			t.Errorf("%v after %s", err, time.Since(began))
		}
	})
}
