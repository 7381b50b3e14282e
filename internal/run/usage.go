package run

import "fmt"

// Usage counts tokens as the provider reported them. Input leaves out those in Cached.
type Usage struct {
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`
}

// Plus adds two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Cached + v.Cached, u.Output + v.Output}
}

// Billed is the count that budgets cap: uncached input plus output.
func (u Usage) Billed() int64 { return u.Input + u.Output }

// String is the count as users read it.
func (u Usage) String() string {
	return fmt.Sprintf("%d in, %d cached, %d out", u.Input, u.Cached, u.Output)
}
