package throttle

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const patience = 10 * time.Minute

var (
	served  = Result{Kind: Served}
	down    = Result{Kind: Down, Cause: "503"}
	broken  = Result{Kind: Broken, Cause: "500"}
	refused = Result{Kind: Refused, Cause: "402"}
)

func always(result Result) Ping { return func(context.Context) Result { return result } }

// send takes one request through its tries, which answer plays. Its pings go to ping.
func send(t *testing.T, throttle *Throttle, answer, ping Ping) (tries int, err error) {
	r := throttle.NewRequest("m", patience, ping)
	defer r.Close()
	for {
		if err := r.Admit(t.Context(), func(Pause) {}); err != nil {
			return tries, err
		}
		tries++
		result := answer(t.Context())
		if err := r.End(result); err != nil || result.Kind == Served {
			return tries, err
		}
	}
}

// failingFor is a provider that answers in a tenth of a second, and fails for a time.
func failingFor(d time.Duration, failure Result) Ping {
	end := time.Now().Add(d)
	return func(context.Context) Result {
		time.Sleep(100 * time.Millisecond)
		if time.Now().Before(end) {
			return failure
		}
		return served
	}
}

func TestAnOutageIsWaitedOutWithOneProbe(t *testing.T) {
	for _, failure := range []Result{down, broken, {Kind: Limited}, {Kind: Broken, Paid: true, Cause: "cut"}, {Kind: Down, Paid: true, Cause: "overloaded"}} {
		synctest.Test(t, func(t *testing.T) {
			const workers, outage = 16, 8 * time.Minute
			var throttle Throttle
			var running, requests atomic.Int32
			began, provider := time.Now(), failingFor(outage, failure)
			answer := func(ctx context.Context) Result {
				requests.Add(1)
				defer running.Add(-1)
				if n, since := running.Add(1), time.Since(began); n > 1 && since > time.Second && since < outage {
					t.Errorf("%+v: %d requests at once after %s", failure, n, since)
				}
				return provider(ctx)
			}
			var group sync.WaitGroup
			for range workers {
				group.Go(func() {
					if _, err := send(t, &throttle, answer, provider); err != nil {
						t.Errorf("%+v: %v", failure, err)
					}
				})
			}
			group.Wait()
			if late := time.Since(began) - outage; late > maxPause+5*time.Second {
				t.Errorf("%+v: done %s after the outage", failure, late)
			}
			if n := requests.Load(); n > 2*workers+25 || failure.Paid && n > 3*workers {
				t.Errorf("%+v: %d requests", failure, n)
			}
		})
	}
}

func TestAnOutageThatLastsEndsEveryRequestAfterItsPatience(t *testing.T) {
	for _, failure := range []Result{down, broken, {Kind: Limited}} {
		synctest.Test(t, func(t *testing.T) {
			var throttle Throttle
			var group sync.WaitGroup
			for i := range 40 { // more than get a turn to probe
				group.Go(func() {
					time.Sleep(time.Duration(i) * time.Second)
					began := time.Now()
					_, err := send(t, &throttle, always(failure), always(failure))
					if waited := time.Since(began); !errors.Is(err, ErrOutlasted) || waited != patience {
						t.Errorf("%+v: %v after %s", failure, err, waited)
					}
				})
			}
			group.Wait()
		})
	}
}

func TestOthersGoOnOnceTheProbeIsBeingAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var throttle Throttle
		probe := throttle.NewRequest("m", patience, nil)
		defer probe.Close()
		if err := errors.Join(probe.Admit(t.Context(), nil), probe.End(down), probe.Admit(t.Context(), func(Pause) {})); err != nil || !probe.InDoubt() {
			t.Fatal(err)
		}
		began := time.Now()
		time.AfterFunc(time.Second, probe.Answering)
		if _, err := send(t, &throttle, always(served), nil); err != nil || time.Since(began) != time.Second {
			t.Errorf("%v after %s", err, time.Since(began))
		}
	})
}

func TestARequestThatFailsForItsOwnReasonPausesNobodyAndEnds(t *testing.T) {
	for name, c := range map[string]struct {
		failure, ping Result
		others        bool
		want          error
	}{
		"among others":             {broken, Result{}, true, ErrOwnFault},
		"alone":                    {broken, served, false, ErrOwnFault},
		"paid, with no evidence":   {Result{Kind: Broken, Paid: true}, Result{}, false, ErrCostly},
		"overloaded once paid for": {Result{Kind: Down, Paid: true}, served, false, ErrCostly},
		"at a wrong address":       {Result{Kind: Unreached}, Result{}, true, ErrFinal},
	} {
		synctest.Test(t, func(t *testing.T) {
			var throttle Throttle
			var over atomic.Bool
			var group sync.WaitGroup
			group.Go(func() {
				for ; c.others && !over.Load(); time.Sleep(300 * time.Millisecond) {
					began := time.Now()
					if _, err := send(t, &throttle, always(served), nil); err != nil || time.Since(began) > 0 {
						t.Errorf("%s: another request: %v after %s", name, err, time.Since(began))
					}
				}
			})
			began := time.Now()
			tries, err := send(t, &throttle, always(c.failure), always(c.ping))
			if !errors.Is(err, c.want) || tries > 10 || time.Since(began) > 3*time.Minute {
				t.Errorf("%s: %v after %d tries and %s", name, err, tries, time.Since(began))
			}
			over.Store(true)
			group.Wait()
		})
	}
}

func TestARequestThatAlwaysFindsTheProviderBusySoonWaitsAlone(t *testing.T) {
	for _, kind := range []Kind{Down, Limited} {
		synctest.Test(t, func(t *testing.T) {
			var throttle Throttle
			var group sync.WaitGroup
			group.Go(func() {
				if _, err := send(t, &throttle, always(Result{Kind: kind, RetryAfter: 20 * time.Second}), nil); !errors.Is(err, ErrOutlasted) {
					t.Error(err)
				}
			})
			var waited time.Duration
			for range 600 {
				time.Sleep(time.Second)
				began := time.Now()
				_, _ = send(t, &throttle, always(served), nil)
				waited += time.Since(began)
			}
			if group.Wait(); waited > 3*time.Minute {
				t.Errorf("kind %d: others waited %s", kind, waited)
			}
		})
	}
}

func TestRetryAfterPausesEveryoneOnThatAccountOnly(t *testing.T) {
	for _, kind := range []Kind{Limited, Down, Broken} {
		synctest.Test(t, func(t *testing.T) {
			var providers Providers
			began := time.Now()
			if _, err := send(t, providers.Of("a", "p"), always(Result{Kind: kind, RetryAfter: patience}), nil); !errors.Is(err, ErrRetryAfter) {
				t.Error(err)
			}
			r := providers.Of("a", "p").NewRequest("m", patience, nil)
			if err := errors.Join(r.Admit(t.Context(), nil), r.End(Result{Kind: kind, RetryAfter: 5 * time.Minute})); err != nil {
				t.Error(err)
			}
			r.Close()
			for _, c := range []struct {
				account string
				want    time.Duration
			}{{"b", 0}, {"a", 5 * time.Minute}} {
				if _, err := send(t, providers.Of(c.account, "p"), always(served), nil); err != nil || time.Since(began) != c.want {
					t.Errorf("%s: %v after %s", c.account, err, time.Since(began))
				}
			}
		})
	}
}

func TestManyWorkersSettleOnWhatTheProviderTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers, requests = 16, 10
		var throttle Throttle
		var serving, refusals atomic.Int32
		takesTwo := func(context.Context) Result {
			if serving.Add(1) > 2 {
				serving.Add(-1)
				refusals.Add(1)
				time.Sleep(10 * time.Millisecond)
				return Result{Kind: Limited}
			}
			defer serving.Add(-1)
			time.Sleep(3 * time.Second)
			return served
		}
		var group sync.WaitGroup
		for range workers {
			group.Go(func() {
				for range requests {
					if _, err := send(t, &throttle, takesTwo, nil); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		if n := refusals.Load(); n > workers*requests/4 {
			t.Errorf("%d refusals for %d requests", n, workers*requests)
		}
	})
}

func TestACancelledWaitLeavesNoPlaceTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var throttle Throttle
		r := throttle.NewRequest("m", patience, nil)
		ctx, cancel := context.WithCancel(t.Context())
		if err := errors.Join(r.Admit(ctx, nil), r.End(down), r.Admit(ctx, func(Pause) { cancel() })); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
		r.Close()
		if _, err := send(t, &throttle, always(served), nil); err != nil {
			t.Error(err)
		}
	})
}

func TestARefusalLastsUntilALaterRequestIsLetIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var throttle Throttle
		earlier := throttle.NewRequest("m", patience, nil)
		defer earlier.Close()
		_ = earlier.Admit(t.Context(), nil)
		if tries, err := send(t, &throttle, always(refused), nil); tries != 1 || !errors.Is(err, ErrFinal) {
			t.Errorf("%v after %d tries", err, tries)
		}
		_ = earlier.End(served)

		const untilTopUp = 8 * time.Hour
		began, pings, provider := time.Now(), 0, failingFor(untilTopUp, refused)
		for throttle.TakeTrial() == nil {
			<-throttle.PingDue()
			throttle.PingAccount(t.Context(), provider)
			pings++
		}
		if late := time.Since(began) - untilTopUp; late < 0 || late > maxPause+time.Second || pings > 1000 {
			t.Errorf("it ended %s after the top-up, and after %d pings", late, pings)
		}
		_, _ = send(t, &throttle, always(served), nil)
		if _, refusing := throttle.Refusal(); refusing {
			t.Error("it outlasts a request that was served")
		}
	})
}

func TestABalanceThatPaysOnlyForPingsCostsOneRun(t *testing.T) {
	for _, ping := range []Result{served, {Kind: Final}} {
		synctest.Test(t, func(t *testing.T) {
			var throttle Throttle
			trial := func() (done func()) {
				<-throttle.PingDue()
				throttle.PingAccount(t.Context(), always(ping))
				if done = throttle.TakeTrial(); done == nil || throttle.TakeTrial() != nil || throttle.PingDue() != nil {
					t.Fatal("a ping must earn one trial, and no ping follow during that")
				}
				return done
			}
			_, _ = send(t, &throttle, always(refused), nil)
			trial()() // its run ends before any request

			done, began := trial(), time.Now()
			_, _ = send(t, &throttle, always(refused), nil)
			done()
			if refusal, _ := throttle.Refusal(); refusal.Pinged.Before(began) || throttle.PingDue() != nil || throttle.TakeTrial() != nil {
				t.Errorf("after a refused trial: %+v", throttle.refusal)
			}

			throttle.HurryPing()
			trial()
		})
	}
}

func TestAProbeThatStaysSilentLetsOthersGoAndEndsWithItsPatience(t *testing.T) {
	for _, answers := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var throttle Throttle
			var outlasted atomic.Bool
			probe := throttle.NewRequest("m", patience, nil)
			if err := errors.Join(probe.Admit(t.Context(), nil), probe.End(down), probe.Admit(t.Context(), func(Pause) {})); err != nil {
				t.Fatal(err)
			}
			probe.Watch(func() { outlasted.Store(true) })
			began := time.Now()
			if _, err := send(t, &throttle, always(served), nil); err != nil || time.Since(began) != maxSilence || outlasted.Load() {
				t.Errorf("another request: %v after %s", err, time.Since(began))
			}
			if answers {
				probe.Answering()
			}
			time.Sleep(patience - maxSilence)
			if probe.Close(); outlasted.Load() == answers || throttle.running != 0 {
				t.Errorf("answers: %v, outlasted: %v, running: %d", answers, outlasted.Load(), throttle.running)
			}
		})
	}
}

func TestARestoredRefusalStandsUnlessARequestHasBeenServed(t *testing.T) {
	for _, served := range []bool{false, true} {
		var throttle Throttle
		if served {
			throttle.succeed(throttle.nextNumber(), "m")
		}
		throttle.RestoreRefusal("no balance", time.Now())
		if _, refused := throttle.Refusal(); refused == served || refused != (throttle.PingDue() != nil) {
			t.Errorf("served %t: refused is %t", served, refused)
		}
	}
}
