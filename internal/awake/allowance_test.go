package awake

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAnAllowanceLeavesOutWhatIsHeldOrRefundedAndGoesOnFromWhatWasSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var first, second Allowance
		saves := make(chan time.Duration, 100)
		first.Set(100*time.Second, 0)
		pause := first.Run(func(used time.Duration) { saves <- used }, func() { t.Error("spent") })
		time.Sleep(20 * time.Second)
		release := first.Hold()
		time.Sleep(time.Hour)
		release()
		release()
		first.Refund(5 * time.Second)
		time.Sleep(25*time.Second + time.Millisecond)
		var saved time.Duration // as a crash would leave it
		for len(saves) > 0 {
			saved = <-saves
		}
		pause()
		if saved != 40*time.Second {
			t.Errorf("saved %s", saved)
		}

		began, spent := time.Now(), make(chan struct{})
		second.Set(100*time.Second, saved)
		defer second.Run(func(time.Duration) {}, func() { close(spent) })()
		<-spent
		if took := time.Since(began); took != time.Minute {
			t.Errorf("spent after %s", took)
		}
	})
}
