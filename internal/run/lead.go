package run

import (
	"slices"
	"strings"
)

// LeadSpec is the part of a Spec that only a Lead has. No model can set it.
type LeadSpec struct {
	// Decide is "team" or "solo" if the user has overridden the score.
	Decide string `json:"decide,omitempty"`
	Plan   Plan   `json:"plan,omitempty"`
	// Reviewed is set if the run began with the user's answer to a plan.
	Reviewed bool `json:"reviewed,omitempty"`
	// WorkersModel is set if the Lead's model is the one that its workers get. Stronger is then a model to suggest, if one is known.
	WorkersModel bool   `json:"workersModel,omitempty"`
	Stronger     string `json:"stronger,omitempty"`
}

// Plan is how a Lead's plan stands. It is empty if the user has asked for none.
type Plan string

// How a plan stands.
const (
	PlanWanted   Plan = "wanted"
	PlanApproved Plan = "approved"
)

// PlanPrompt follows a plan wherever the user reads it.
const PlanPrompt = "Answer yes to approve this plan. Any other answer sends it back."

// Approves reports whether an answer approves a plan as it is. "Yes, but" does not.
func Approves(answer string) bool {
	word := strings.ToLower(strings.Trim(answer, "\uFEFF \t\r\n.!"))
	return slices.Contains([]string{"y", "yes", "yes please", "ok", "okay", "approve", "approved", "go", "go ahead", "lgtm"}, word)
}

// Next is the spec of the run that follows a Lead's. flags are the user's, and answer is theirs to an open plan, if any.
// An approval lasts until the Lead completes, or the user asks for another plan.
func (s LeadSpec) Next(completed bool, flags LeadSpec, answer string) LeadSpec {
	next := LeadSpec{Decide: s.Decide, Plan: s.Plan, Reviewed: answer != ""}
	if flags.Decide != "" {
		next.Decide = flags.Decide
	}
	switch {
	case Approves(answer) && next.Decide == s.Decide:
		next.Plan = PlanApproved
	case flags.Plan != "" || answer != "" || s.Plan != "" && (completed || next.Decide != s.Decide):
		next.Plan = PlanWanted
	}
	return next
}
