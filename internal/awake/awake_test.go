package awake

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAfterFuncFiresOnTimeUnlessStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, fired := time.Now(), make(chan time.Time)
		AfterFunc(time.Second, func() { t.Error("a stopped timer fired") })()
		defer AfterFunc(2500*time.Millisecond, func() { fired <- time.Now() })()
		if after := (<-fired).Sub(began); after != 2500*time.Millisecond {
			t.Errorf("fired after %s", after)
		}
	})
}
