package run

import (
	"fmt"
	"slices"
)

// Role is what a try is for.
type Role string

// The roles.
const (
	RoleTests  Role = "tests"
	RoleWork   Role = "work"
	RoleReview Role = "review"
)

// Try is one model's go at a part of a run, from a fresh session.
type Try struct {
	Role  Role  `json:"role"`
	Model Model `json:"model"`
	// Ending says why the try was left, or what a review found. It is empty for one that did its part or ended the run.
	Ending string `json:"ending,omitempty"`
	Usage  Usage  `json:"usage"`
	// Ref keeps the files of a try that was left.
	Ref string `json:"ref,omitempty"`
}

// Line is the try as an outcome has it.
func (t Try) Line() string {
	line := fmt.Sprintf("try: %s by %s (%s)", t.Role, t.Model, t.Usage.Short())
	if t.Ending != "" {
		line += ": " + t.Ending
	}
	if t.Ref != "" {
		line += "; kept at " + t.Ref
	}
	return line
}

// Escalated reports whether a model took over from one that had failed.
func (e Envelope) Escalated() bool {
	return slices.ContainsFunc(e.Tries, func(t Try) bool { return t.Role != RoleReview && t.Ending != "" })
}
