package config

import (
	"maps"
	"strings"
	"testing"

	"troupe/internal/prices"
	"troupe/internal/run"
)

func TestPricesAndBudgetsInDollars(t *testing.T) {
	const text = `budget: {run: $0.50, day: "$ 5"}
prices:
  Gateway/org/Big-1.5: {input: 3, Cached: $0.3, output: 15, cacheWrite: 3.75}
  local/qwen:7b:
    input: .5
    output: 0
`
	want := prices.Table{
		"gateway/org/big-1.5": {Input: 3, Cached: 0.3, Output: 15, CacheWrite: 3.75},
		"local/qwen:7b":       {Input: 0.5, Cached: 0.5, CacheWrite: 0.5},
	}
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", " \r\n\r\n")} {
		c, err := load(t, saved, "")
		if err != nil || !maps.Equal(c.Prices, want) || c.Budget != (Budget{RunUSD: run.Dollar / 2, DayUSD: 5 * run.Dollar}) {
			t.Errorf("got %v and %+v (%v)", c.Prices, c.Budget, err)
		}
	}
}

func TestBadPricesAndBudgetsNameTheirRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"budget.run: $0":                          "dollars above zero",
		"budget.run: 5$":                          "such as $5",
		"budget.run: 0.5":                         "such as $5",
		"budget.day: $-1":                         "such as $5",
		"budget.day: $NaN":                        "such as $5",
		"budget.day: $99999999999999":             "such as $5",
		"prices: 3":                               "an indented line",
		"prices:\n  big: {input: 1, output: 1}":   ":2: prices: ",
		"prices:\n  a/b:low: {input: 1}":          "leave out :low",
		"prices:\n  a/b: 3":                       "a/b: write {input",
		"prices:\n  a/b:":                         "a/b: write {input",
		"prices:\n  a/b: {input: 1}":              "needs both input and output",
		"prices:\n  a/b: {input: -1, output: 1}":  `input: "-1" is not valid`,
		"prices:\n  a/b: {input: 1, outptu: 1}":   `"outptu" is unknown`,
		"prices:\n  a/b: {input: 1,5, output: 1}": `"5" is unknown`,
		"prices:\n  a/b: {input: 1, output: 1}\n  A/B: {input: 2, output: 2}": ":3: prices: A/B: has two prices",
	} {
		_, err := load(t, text, "")
		wantError(t, err, want)
	}
}

func TestAProjectCannotLiftABudgetThroughPrices(t *testing.T) {
	_, err := load(t, "budget.day: $5", "prices:\n  a/b: {input: 0, output: 0}")
	wantError(t, err, "prices: a project may not set this")
}
