package leads

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"troupe/internal/agent"
	"troupe/internal/autoteam"
	"troupe/internal/dsh"
	"troupe/internal/run"
)

// maxPlan keeps a plan well within a transcript's entry, so that the user approves all of it.
const maxPlan = 64 << 10

func (r *role) Tools() []dsh.Tool {
	tools := []dsh.Tool{{
		Name:        autoteam.AskTool,
		Description: "Ask the user something that only they can decide. Your turn ends, and the answer arrives as the next message.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{"question":{"type":"string"}},"required":["question"]}`),
	}}
	if r.Run.Lead.Plan != run.PlanWanted {
		return tools
	}
	return append(tools, dsh.Tool{
		Name:        autoteam.PlanTool,
		Description: "Show the user your plan. Your turn ends, and their answer arrives as the next message.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"plan":{"type":"string",` +
			`"description":"The whole plan: each part, its files, its order and how it is checked."}},"required":["plan"]}`),
	})
}

func (r *role) Question(tool, args string) (q agent.Question, sent string, _ error) {
	q, sent = agent.Question{Kind: run.EntryQuestion, Tool: tool}, "Question sent. The answer will arrive as the next message; do nothing until then."
	if tool == autoteam.PlanTool {
		q.Kind, sent = run.EntryPlan, "Plan sent. The user's answer will arrive as the next message; do nothing until then. "+
			"Only a plain yes approves it. After any other answer, revise the plan and propose it again."
	}
	var given map[string]any
	_ = json.Unmarshal([]byte(args), &given) // DSH does not check them, and anything but an object lacks the text
	q.Text, _ = given[string(q.Kind)].(string)
	switch {
	case strings.TrimSpace(q.Text) == "":
		return q, "", errors.New(string(q.Kind) + " must be a string that is not empty")
	case q.Kind == run.EntryPlan && len(q.Text) > maxPlan:
		return q, "", fmt.Errorf("the plan is over the limit of %d KiB; shorten it", maxPlan>>10)
	}
	return q, sent, nil
}

func (r *role) Asked(q agent.Question) { r.policy.Asked(q.Kind) }

// noteReview tells the user what their answer to a plan has done.
func (r *role) noteReview() {
	switch lead := r.Run.Lead; {
	case !lead.Reviewed || r.Run.Attempt > 1:
	case lead.Plan == run.PlanApproved:
		r.Transcript.Note("The plan is approved.")
	default:
		r.Transcript.Note("The plan is sent back. Nothing starts until you approve another.")
	}
}
