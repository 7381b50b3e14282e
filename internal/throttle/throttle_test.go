package throttle

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func admit(t *testing.T, throttle *Throttle) *Permit {
	t.Helper()
	permit, err := throttle.Admit(t.Context(), func(time.Time) {})
	if err != nil {
		t.Error(err)
	}
	return permit
}

func TestRetryAfterPausesEveryoneOnThatAccountOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var providers Providers
		began := time.Now()
		if !admit(t, providers.Of("a")).Limited(20 * time.Minute) {
			t.Error("not worth a retry")
		}
		admit(t, providers.Of("b")).Release()
		if waited := time.Since(began); waited != 0 {
			t.Errorf("another account waited %s", waited)
		}
		admit(t, providers.Of("a")).Release()
		if waited := time.Since(began); waited != 20*time.Minute {
			t.Errorf("waited %s", waited)
		}
	})
}

func TestManyWorkersSettleOnWhatTheProviderTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers, requests = 16, 10
		var throttle Throttle
		var serving, refusals atomic.Int32
		var group sync.WaitGroup
		for range workers {
			group.Go(func() {
				for served := 0; served < requests; {
					permit := admit(t, &throttle)
					if serving.Add(1) > 2 {
						serving.Add(-1)
						refusals.Add(1)
						time.Sleep(10 * time.Millisecond)
						if !permit.Limited(0) {
							t.Error("gave up while others were served")
						}
						continue
					}
					time.Sleep(3 * time.Second)
					serving.Add(-1)
					permit.Succeeded()
					served++
				}
			})
		}
		group.Wait()
		if n := refusals.Load(); n > workers*requests/4 {
			t.Errorf("%d refusals for %d requests", n, workers*requests)
		}
	})
}

func TestAProviderThatNeverRelentsIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var throttle Throttle
		began := time.Now()
		for admit(t, &throttle).Limited(0) {
		}
		if waited := time.Since(began); waited < 5*time.Minute || waited > 7*time.Minute {
			t.Errorf("gave up after %s", waited)
		}
	})
}

func TestACancelledWaitLeavesNoPlaceTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var throttle Throttle
		admit(t, &throttle).Limited(time.Second)
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := throttle.Admit(ctx, func(time.Time) { cancel() }); err == nil {
			t.Error("admitted during the pause")
		}
		admit(t, &throttle).Succeeded()
	})
}
