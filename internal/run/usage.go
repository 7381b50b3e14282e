package run

import (
	"encoding/json"
	"fmt"

	"troupe/internal/render"
)

// Usage counts tokens as the provider reported them, and what they cost. Input leaves out those in Cached.
type Usage struct {
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`
	// Estimated is set if some of the count is troupe's estimate, for a provider that reported none.
	Estimated bool `json:"estimated,omitempty"`
	// Priced is how many of the tokens had a price, and Money is what those cost. So a bare count has an unknown cost.
	Priced int64 `json:"-"`
	Money  Money `json:"-"`
}

// Plus adds two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Cached + v.Cached, u.Output + v.Output, u.Estimated || v.Estimated, u.Priced + v.Priced, u.Money + v.Money}
}

// Minus is what has been spent since the count was v.
func (u Usage) Minus(v Usage) Usage {
	rest := Usage{u.Input - v.Input, u.Cached - v.Cached, u.Output - v.Output, false, u.Priced - v.Priced, u.Money - v.Money}
	rest.Estimated = u.Estimated && rest.Tokens() > 0
	return rest
}

// Costing is the count with a price for all of it.
func (u Usage) Costing(m Money) Usage {
	u.Priced, u.Money = u.Tokens(), m
	return u
}

// Tokens counts the cached ones too.
func (u Usage) Tokens() int64 { return u.Input + u.Cached + u.Output }

// Billed is the count that a budget in tokens caps: uncached input plus output.
func (u Usage) Billed() int64 { return u.Input + u.Output }

// Known reports whether Money is the whole cost.
func (u Usage) Known() bool { return u.Priced >= u.Tokens() }

// Cost is "$0.12", "unknown" or "$0.12 + unknown".
func (u Usage) Cost() string {
	switch {
	case u.Known():
		return u.Mark(u.Money.String())
	case u.Money == 0:
		return "unknown"
	}
	return u.Mark(u.Money.String()) + " + unknown"
}

// CostInWords is Cost for a place with no heading.
func (u Usage) CostInWords() string {
	if !u.Known() && u.Money == 0 {
		return "cost unknown"
	}
	return u.Cost()
}

// Short is "12k tokens, $0.12" or "12k tokens, cost unknown".
func (u Usage) Short() string { return u.Count() + " tokens, " + u.CostInWords() }

// String is the count as users read it, with its cost.
func (u Usage) String() string {
	text := fmt.Sprintf("%d in, %d cached, %d out", u.Input, u.Cached, u.Output)
	if u.Estimated {
		text += ", estimated"
	}
	if u.Tokens() > 0 {
		text += ", " + u.CostInWords()
	}
	return text
}

// Count is Billed as a short figure.
func (u Usage) Count() string { return u.Mark(render.Count(u.Billed())) }

// Mark puts a tilde before a figure of the count, if that is an estimate.
func (u Usage) Mark(figure string) string {
	if u.Estimated {
		return "~" + figure
	}
	return figure
}

// counts is Usage without its methods.
type counts Usage

// usageJSON has a null USD unless the whole cost is known, so that no script takes a part for the whole.
type usageJSON struct {
	counts
	USD          *Money `json:"usd"`
	PricedTokens int64  `json:"pricedTokens,omitempty"`
	PricedUSD    Money  `json:"pricedUsd,omitempty"`
}

// MarshalJSON writes the cost as `usd`, or the known part of it as `pricedUsd`.
func (u Usage) MarshalJSON() ([]byte, error) {
	if u.Known() {
		return json.Marshal(usageJSON{counts: counts(u), USD: &u.Money})
	}
	return json.Marshal(usageJSON{counts: counts(u), PricedTokens: u.Priced, PricedUSD: u.Money})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (u *Usage) UnmarshalJSON(data []byte) error {
	var read usageJSON
	if err := json.Unmarshal(data, &read); err != nil {
		return err
	}
	*u = Usage(read.counts)
	if u.Priced, u.Money = read.PricedTokens, read.PricedUSD; read.USD != nil {
		*u = u.Costing(*read.USD)
	}
	return nil
}
