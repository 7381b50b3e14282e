package run

import (
	"encoding/json"
	"testing"
)

func TestAnUnknownCostNeverReadsAsZero(t *testing.T) {
	bare := Usage{Input: 10, Cached: 5, Output: 1}
	priced := bare.Costing(Dollars(0.0123))
	for _, c := range []struct {
		usage      Usage
		cost, json string
	}{
		{Usage{}, "$0", `{"input":0,"cached":0,"output":0,"usd":0}`},
		{bare, "unknown", `{"input":10,"cached":5,"output":1,"usd":null}`},
		{bare.Costing(0), "$0", `{"input":10,"cached":5,"output":1,"usd":0}`},
		{bare.Costing(3), "<$0.0001", `{"input":10,"cached":5,"output":1,"usd":0.000000003}`},
		{priced, "$0.012", `{"input":10,"cached":5,"output":1,"usd":0.0123}`},
		{priced.Plus(bare), "$0.012 + unknown", `{"input":20,"cached":10,"output":2,"usd":null,"pricedTokens":16,"pricedUsd":0.0123}`},
		{bare.Costing(0).Plus(bare), "unknown", `{"input":20,"cached":10,"output":2,"usd":null,"pricedTokens":16}`},
		{bare.Plus(priced).Minus(bare), "$0.012", `{"input":10,"cached":5,"output":1,"usd":0.0123}`},
		{Usage{Output: 1, Estimated: true}.Costing(5 * Dollar), "~$5.00", `{"input":0,"cached":0,"output":1,"estimated":true,"usd":5}`},
	} {
		written, err := json.Marshal(c.usage)
		if err != nil || string(written) != c.json || c.usage.Cost() != c.cost {
			t.Errorf("got %s and %s (%v), want %s and %s", c.usage.Cost(), written, err, c.cost, c.json)
		}
		var read Usage
		if err := json.Unmarshal(written, &read); err != nil || read != c.usage {
			t.Errorf("%s reads back as %#v (%v)", written, read, err)
		}
	}
}

func TestUsageStoredWithNoPriceIsUnknown(t *testing.T) {
	var read Usage
	if err := json.Unmarshal([]byte(`{"input":3,"cached":2,"output":1}`), &read); err != nil || read.Short() != "4 tokens, cost unknown" {
		t.Errorf("got %q (%v)", read.Short(), err)
	}
}
