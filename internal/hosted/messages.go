package hosted

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"

	"troupe/internal/dsh"
	"troupe/internal/store"
	"troupe/internal/team"
	"troupe/internal/worker"
)

// What passes between the user and a Lead: messages, commands and questions.

const (
	goOn = "[troupe] You were stopped or interrupted, and the user has you back. Check what state your last action left, and go on. " +
		"A worker that was killed goes on where it was if you spawn it with resumeFromRunId."
	answerFollows = "The user's answer is the next message."
)

var askTool = dsh.Tool{
	Name:        team.AskTool,
	Description: "Ask the user something that only they can decide, and wait for the answer.",
	Parameters:  json.RawMessage(`{"type":"object","properties":{"question":{"type":"string"}},"required":["question"]}`),
}

var resetCommand = regexp.MustCompile(`(?s)^\s*/` + team.ResetCommand + `(?:\s+(.*?))?\s*$`)

// forward gives the session the user's messages, and carries out their commands.
func (t *conversation) forward() error {
	st := t.client.Store()
	lines, err := st.UnreadLeadLines(t.row.Session)
	for _, line := range lines {
		command := resetCommand.FindStringSubmatch(line.Text)
		switch {
		case err != nil || t.unread[line.ID]:
		case t.session.Has(line.ID):
			err = st.MarkLeadLineRead(line.ID)
		case command != nil && line.Kind == LineUser:
			resetErr := t.reset(line.ID, command[1])
			markErr := st.MarkLeadLineRead(line.ID) // a command is tried only once
			if err := cmp.Or(resetErr, markErr); err != nil {
				return err
			}
			return t.forward()
		default:
			err = t.steer(line.ID, line.Text)
		}
	}
	return err
}

func (t *conversation) reset(id, message string) error {
	refusal, err := t.policy.Handle(t.talking, team.Event{Kind: team.EventReset})
	if refusal.Text != "" {
		t.witness(team.LineNote, refusal.Text)
	}
	if err != nil || refusal.Text != "" || message == "" {
		return err
	}
	return t.client.Store().AddLeadLine(t.row.Session, store.LeadLine{Kind: lineTrailing, ID: id + "+", Text: message})
}

func (t *conversation) steer(id, text string) error {
	t.unread[id], t.idle = true, false
	err := t.session.Steer(id, text)
	if t.question != nil {
		t.asking.Store(false)
		t.question.Reply(dsh.ToolResult{Text: answerFollows}, nil)
		t.question = nil
	}
	return err
}

func (t *conversation) ask(e dsh.Event) {
	question, err := worker.Question(e.Text)
	if err == nil && len(t.unread) > 0 {
		err = errors.New("not asked: a new message from the user follows. Read it, and ask again if you still need to")
	}
	if err != nil {
		e.Reply(nil, err)
		return
	}
	t.question = &e
	t.witness(LineQuestion, question)
	t.asking.Store(true)
	t.leads.changed.Fire()
}
