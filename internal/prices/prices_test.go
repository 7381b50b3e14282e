package prices

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"troupe/internal/run"
)

var (
	flash   = run.Model{Provider: "deepseek-official", Name: "deepseek-flash", Effort: "high"}
	opus    = run.Model{Provider: "mine", Name: "claude-opus-5-5"}
	million = run.Usage{Input: 1e6, Cached: 1e6, Output: 1e6}
	monday  = time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
)

const deepSeekURL = "https://api.deepseek.com/anthropic/v1/messages"

func TestDeepSeekCostsHalfOutsideItsPeakHours(t *testing.T) {
	const day = 24 * time.Hour
	for after, want := range map[time.Duration]float64{
		time.Hour - 1: 0.753, time.Hour: 1.506, 4*time.Hour - 1: 1.506, 4 * time.Hour: 0.753, 6*time.Hour - 1: 0.753,
		6 * time.Hour: 1.506, 10*time.Hour - 1: 1.506, 10 * time.Hour: 0.753,
		4*day + 2*time.Hour: 1.506, 5*day + 2*time.Hour: 0.753, 6*day + 7*time.Hour: 0.753,
	} {
		at := monday.Add(after).In(time.FixedZone("", -8*3600))
		if got, _ := Table(nil).Price(Request{Model: flash, Endpoint: deepSeekURL, Time: at, Usage: million}); got != million.Costing(run.Dollars(want)) {
			t.Errorf("at %s it costs %s, want %v", at.UTC(), got.Cost(), want)
		}
	}
}

func TestAListPriceHoldsOnlyAtItsMaker(t *testing.T) {
	own := Table{"deepseek-official/deepseek-flash": {Input: 1, Cached: 2, Output: 4, CacheWrite: 1}, "local/qwen": {}}
	for _, c := range []struct {
		table    Table
		model    run.Model
		endpoint string
		want     string
	}{
		{nil, flash, "https://API.deepseek.com:443/chat/completions", "$0.75"},
		{nil, flash, "https://gateway.example/api.deepseek.com/v1/messages", "unknown"},
		{nil, flash, "https://api.deepseek.com.example/v1/messages", "unknown"},
		{nil, flash, "", "unknown"},
		{nil, opus, deepSeekURL, "unknown"},
		{nil, opus, "https://api.anthropic.com/v1/messages", "$24.70"},
		{nil, run.Model{Provider: flash.Provider, Name: "deepseek-next"}, deepSeekURL, "unknown"},
		{own, flash, deepSeekURL, "$7.00"},
		{own, flash, "", "$7.00"},
		{own, run.Model{Provider: "local", Name: "Qwen"}, "http://127.0.0.1:8080/v1", "$0"},
	} {
		got, ok := c.table.Price(Request{Model: c.model, Endpoint: c.endpoint, Time: monday, Usage: million, CacheWrites: 500_000})
		if got.Cost() != c.want || ok != got.Known() {
			t.Errorf("%s at %q costs %s (%t), want %s", c.model, c.endpoint, got.Cost(), ok, c.want)
		}
	}
}

func TestNoCountMakesACostNegative(t *testing.T) {
	for _, output := range []int64{math.MaxInt64, -5} {
		if got, _ := (Table{Key(flash): {Output: 100}}).Price(Request{Model: flash, Usage: run.Usage{Output: output}}); got.Plus(got).Money < 0 {
			t.Errorf("%d tokens cost %d", output, got.Money)
		}
	}
}

func TestTheDocsHaveTheList(t *testing.T) {
	docs, err := os.ReadFile("../../docs/money.md")
	if err != nil || !strings.Contains(string(docs), Dated) {
		t.Fatalf("the docs lack the date %s (%v)", Dated, err)
	}
	for _, e := range list {
		p := e.price
		if row := fmt.Sprintf("| `%s` | `%s` | %v | %v | %v | %v |", e.host, e.model, p.Input, p.Cached, p.Output, p.CacheWrite); !strings.Contains(string(docs), row) {
			t.Errorf("the docs lack %s", row)
		}
	}
}
