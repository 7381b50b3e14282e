package render

import (
	"math"
	"testing"
	"time"
)

func TestFiguresStayShort(t *testing.T) {
	for n, want := range map[int64]string{999: "999", 1000: "1k", 12_345: "12.3k", 999_949: "999.9k", 999_950: "1M", math.MaxInt64: "9.2E"} {
		if got := Count(n); got != want {
			t.Errorf("Count(%d) is %s, want %s", n, got, want)
		}
	}
	for d, want := range map[time.Duration]string{-time.Second: "0s", 187 * time.Second: "3m07s", time.Hour: "1h00m", 53 * time.Hour: "2d05h"} {
		if got := Span(d); got != want {
			t.Errorf("Span(%s) is %s, want %s", d, got, want)
		}
	}
}
