package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"troupe/internal/dsh"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	// maxResult is the limit that docs/reliability.md states.
	maxResult = 32 << 20
	// maxReason is how much of a reason for giving up an outcome has. The transcript has the rest.
	maxReason = 4000
	// maxJobs is how many running jobs a reminder lists.
	maxJobs = 20
)

// Role is what differs between a worker's conversation and a Lead's.
type Role interface {
	// Tools are those with which the model ends its run: one that takes a question, and for a worker give_up.
	Tools() []dsh.Tool
	// Reminder is what a session is told that has ended its turn while jobs are running. If it is empty, they are just stopped.
	Reminder(jobs []dsh.Job) string
	// Plugin is nil unless the session needs auto-team's.
	Plugin() node.Plugin
	// HoldsTurns is true if the session may not go idle by itself after a question.
	HoldsTurns() bool
	// Continuation tells a session that was interrupted to go on.
	Continuation() Message
	// Receive is what the session gets of a steer. It is empty for a command that has been carried out.
	Receive(text string) (string, error)
	// Finished reports whether an idle session's work is done, or fails with why it ended otherwise.
	Finished(last Turn) (bool, error)
	// Changed fires if Finished may have another answer with no further turn.
	Changed() <-chan struct{}
	// Close comes before the session's.
	Close()
}

// Turn is how a turn ended.
type Turn struct {
	// Answer is the model's last message.
	Answer string
	// Err is why the turn did not run to its end, if it did not.
	Err error
}

// Result is nil if the turn ended in an answer that can be a run's result.
func (t Turn) Result() error {
	switch {
	case t.Err != nil:
		return t.Err
	case len(t.Answer) > maxResult:
		return run.Errorf(run.ModelError, "the answer is over the limit of %d MiB; resume the run and ask for it in a file", maxResult>>20)
	case strings.TrimSpace(t.Answer) == "":
		return run.Errorf(run.ModelError, "the model's answer was empty; resume the run and ask for its report")
	}
	return nil
}

// Worker is the role that is finished when a turn is.
type Worker struct{}

func (Worker) Plugin() node.Plugin                 { return nil }
func (Worker) HoldsTurns() bool                    { return false }
func (Worker) Receive(text string) (string, error) { return text, nil }
func (Worker) Finished(last Turn) (bool, error)    { return true, last.Result() }
func (Worker) Changed() <-chan struct{}            { return nil }
func (Worker) Close()                              {}

func (Worker) Continuation() Message {
	return Message{ID: uuid.NewString(), Text: "[troupe] You were interrupted, and your commands were stopped. " +
		"Check what state your last action left, then go on with the brief."}
}

func (Worker) Reminder(jobs []dsh.Job) string {
	var list strings.Builder
	for _, job := range jobs[:min(len(jobs), maxJobs)] {
		fmt.Fprintf(&list, "- %s: %s\n", cmp.Or(job.ID, fmt.Sprint("pid ", job.PID)), render.Excerpt(job.Command, 200))
	}
	return "[troupe] You ended your turn, but these are still running, and will be stopped half-way if you end it again:\n" + list.String() +
		"If your work needs one to finish, wait for it: a job with job_output and `wait`, a pid with bash. Stop the others. " +
		"Then give your whole report again."
}

func (Worker) Tools() []dsh.Tool {
	return []dsh.Tool{{
		Name: "ask_director",
		Description: "Ask the director something that you cannot find out or decide yourself. " +
			"Your turn ends, and the answer arrives as the next message.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"question":{"type":"string",` +
			`"description":"Complete in itself: the director has not seen your work."}},"required":["question"]}`),
	}, {
		Name:        giveUpTool,
		Description: "End your run as failed, because you cannot do the brief. Your work is kept, and is not merged.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"reason":{"type":"string",` +
			`"description":"What you tried, and what stands in the way."}},"required":["reason"]}`),
	}}
}

const giveUpTool = "give_up"

// What those tools return.
const (
	questionSent    = "Question sent. The answer will arrive as the next message; do nothing until then."
	questionNotSent = "Not sent: a new message from the director follows. Read it, and ask again if you still need to."
	gaveUp          = "The director has your reason. Do nothing more unless a new message arrives."
	giveUpNotSent   = "Not sent: a new message from the director follows. Read it, and give up again if you still need to."
)

// parseQuestion reads the ask tool's arguments, which DSH does not check.
func parseQuestion(args string) (string, error) {
	question := run.Entry{Text: args}.Args().Question
	if strings.TrimSpace(question) == "" {
		return "", errors.New("question must be a string that is not empty")
	}
	return question, nil
}

// parseReason reads give_up's arguments likewise.
func parseReason(args string) (string, error) {
	var call struct {
		Reason string `json:"reason"`
	}
	if json.Unmarshal([]byte(args), &call) != nil || strings.TrimSpace(call.Reason) == "" {
		return "", errors.New("reason must be a string that is not empty")
	}
	return call.Reason, nil
}
