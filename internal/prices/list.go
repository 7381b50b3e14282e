package prices

import (
	"strings"
	"time"

	"troupe/internal/run"
)

// Dated is when the list was compared with its sources.
const Dated = "2027-01-01"

const (
	deepSeek  = "api.deepseek.com"  // https://api-docs.deepseek.com/quick_start/pricing
	anthropic = "api.anthropic.com" // https://platform.claude.com/docs/en/about-claude/pricing, with the 5-minute cache
)

// listed is a maker's price for a model at its own API.
type listed struct {
	host, model string
	price       Price
	// halved, if set, reports whether half the price applies at a time.
	halved func(time.Time) bool
}

var list = [...]listed{
	{deepSeek, "deepseek-flash", Price{Input: 0.3, Cached: 0.006, Output: 1.2, CacheWrite: 0.3}, offPeak},
	{deepSeek, "deepseek-v4-flash", Price{Input: 0.3, Cached: 0.006, Output: 1.2, CacheWrite: 0.3}, offPeak},
	{deepSeek, "deepseek-v4-flash-vision-exp", Price{Input: 0.3, Cached: 0.006, Output: 1.2, CacheWrite: 0.3}, offPeak},
	{deepSeek, "deepseek-v4-pro", Price{Input: 1.32, Cached: 0.044, Output: 3.96, CacheWrite: 1.32}, offPeak},
	{anthropic, "claude-sonnet-5", Price{Input: 2, Cached: 0.2, Output: 10, CacheWrite: 2.5}, nil},
	{anthropic, "claude-opus-5", Price{Input: 5, Cached: 0.5, Output: 25, CacheWrite: 6.25}, nil},
	{anthropic, "claude-opus-5-5", Price{Input: 4, Cached: 0.2, Output: 20, CacheWrite: 5}, nil},
	{anthropic, "claude-fable-5-1", Price{Input: 10, Cached: 0.25, Output: 50, CacheWrite: 12.5}, nil},
}

func find(model run.Model) (listed, bool) {
	for _, entry := range list {
		if strings.EqualFold(entry.model, model.Name) {
			return entry, true
		}
	}
	return listed{}, false
}

// offPeak is DeepSeek's. Its public holidays are off-peak too, but are set anew each year, so on those the cost errs high.
func offPeak(t time.Time) bool {
	t = t.UTC()
	day, hour := t.Weekday(), t.Hour()
	return day == time.Saturday || day == time.Sunday || hour < 1 || hour == 4 || hour == 5 || hour >= 10
}
