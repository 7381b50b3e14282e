package agent

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/google/uuid"

	"troupe/internal/dsh"
	"troupe/internal/render"
)

// Approving and objecting are two tools, so that no argument of a careless model can be misread as approval.
const approveTool, objectTool = "approve", "object"

// maxObjections is how much of them goes to the author and the director.
const maxObjections = 8000

// Reviewer is the role that ends in a verdict.
type Reviewer struct {
	Worker
	// Objections outweigh an approval, so Save stores them before anything can be lost.
	Objections         string
	Save               func(objections string) error
	approved, reminded bool
}

// Approves is false unless the model has said so with its tool.
func (r *Reviewer) Approves() bool { return r.approved && r.Objections == "" }

func (r *Reviewer) decided() bool { return r != nil && (r.approved || r.Objections != "") }

func (*Reviewer) Continuation() Message {
	return Message{ID: uuid.NewString(), Text: "[troupe] You were interrupted, and your commands were stopped. Go on with the review, and give your verdict, even if you had."}
}

func (*Reviewer) Reminder([]dsh.Job) string { return "" }

// Finished needs no answer, since only a tool gives the verdict.
func (*Reviewer) Finished(last Turn) (bool, error) { return true, last.Err }

func (*Reviewer) Tools() []dsh.Tool {
	return []dsh.Tool{{
		Name:        approveTool,
		Description: "Let the change merge, as it does what the brief asks. This ends your review.",
		Parameters:  json.RawMessage(`{"type":"object","properties":{}}`),
	}, {
		Name:        objectTool,
		Description: "Send the change back to its author. This ends your review.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"objections":{"type":"string",` +
			`"description":"Each fault: where it is, and what shows it."}},"required":["objections"]}`),
	}}
}

// decide takes a call of either tool.
func (r *Reviewer) decide(tool, args string) (dsh.ToolResult, error) {
	var call struct {
		Objections string `json:"objections"`
	}
	switch readable := json.Unmarshal([]byte(args), &call) == nil; {
	case strings.TrimSpace(call.Objections) != "":
		r.Objections = render.Abridge(strings.TrimSpace(r.Objections+"\n"+call.Objections), maxObjections, "…")
		if err := r.Save(r.Objections); err != nil {
			return dsh.ToolResult{}, err
		}
	case tool == approveTool && (readable || strings.TrimSpace(args) == ""):
		r.approved = true
	default:
		return dsh.ToolResult{}, errors.New("object needs objections, a string that is not empty, and approve takes nothing")
	}
	return dsh.ToolResult{Text: "troupe has your verdict.", EndTurn: true}, nil
}

// remind is what a reviewer that has ended its turn without a verdict is told, once.
func (r *Reviewer) remind() string {
	if r == nil || r.reminded || r.decided() {
		return ""
	}
	r.reminded = true
	return "[troupe] You have given no verdict, as only a tool gives one. Call approve or object."
}
