package render

import (
	"fmt"
	"strings"
	"time"
)

// Count is a number of tokens in at most six characters, such as 950, 12.3k or 20M.
func Count(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	scaled, units := float64(n)/1000, "kMGTPE"
	for ; scaled >= 999.95; units = units[1:] {
		scaled /= 1000
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", scaled), ".0") + units[:1]
}

// Span is a duration in its two largest units, such as 42s, 3m07s or 2d05h.
func Span(d time.Duration) string {
	switch s := int64(max(d, 0) / time.Second); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd%02dh", s/86400, s/3600%24)
	}
}
