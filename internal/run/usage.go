package run

import (
	"fmt"

	"troupe/internal/render"
)

// Usage counts tokens as the provider reported them. Input leaves out those in Cached.
type Usage struct {
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`
	// Estimated is set if some of the count is troupe's estimate, for a provider that reported none.
	Estimated bool `json:"estimated,omitempty"`
}

// Plus adds two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Cached + v.Cached, u.Output + v.Output, u.Estimated || v.Estimated}
}

// Billed is the count that budgets cap: uncached input plus output.
func (u Usage) Billed() int64 { return u.Input + u.Output }

// String is the count as users read it.
func (u Usage) String() string {
	text := fmt.Sprintf("%d in, %d cached, %d out", u.Input, u.Cached, u.Output)
	if u.Estimated {
		text += ", estimated"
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
