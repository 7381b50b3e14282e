package agent

import (
	"troupe/internal/dsh"
	"troupe/internal/run"
)

// Question is what a Lead puts to the user. Role.Finished returns one for a turn that has ended in it.
type Question struct {
	// Kind is run.EntryQuestion or run.EntryPlan. Tool is empty if the model only wrote it in a message.
	Kind       run.EntryKind
	Tool, Text string
}

func (q *Question) Error() string { return q.Text }

// Asker is a Role whose questions go to the user. They stay open across a crash or a stop, until it reads a message.
type Asker interface {
	// Question reads a call of one of the role's Tools, and returns what the model is told if it is sent.
	Question(tool, args string) (q Question, sent string, _ error)
	// Asked says that a question has been sent.
	Asked(Question)
}

// askUser is ask for an Asker.
func (c *Conversation) askUser(asker Asker, tool, args string) (dsh.ToolResult, error) {
	q, sent, err := asker.Question(tool, args)
	if err != nil {
		return dsh.ToolResult{}, err
	}
	if !c.sendQuestion(q) {
		return dsh.ToolResult{Text: "Not sent: a new message from the user follows. Read it, and call " + tool + " again if you still need to."}, nil
	}
	asker.Asked(q)
	return dsh.ToolResult{Text: sent, EndTurn: true}, nil
}

// sendQuestion takes a question, unless a message is still unread: that may hold the answer.
func (c *Conversation) sendQuestion(q Question) bool {
	if !c.Inbox.SealIfRead() {
		return false
	}
	entry := run.Entry{Kind: q.Kind, Tool: q.Tool, Text: q.Text}
	c.Transcript.Record(entry)
	c.keepQuestion(entry)
	return true
}

func (c *Conversation) keepQuestion(e run.Entry) {
	if e.Kind == run.EntryPlan {
		e.Text += "\n\n" + run.PlanPrompt
	}
	c.questions = append(c.questions, e.Text)
}

// stillAsking takes up the questions that an earlier attempt or run has left unanswered.
func (c *Conversation) stillAsking() (bool, error) {
	if _, ok := c.Role.(Asker); !ok {
		return false, nil
	}
	open, err := c.Store.OpenQuestions(c.Run.Session)
	if err != nil {
		return false, run.AsError(err, run.Internal)
	} else if len(open) == 0 || !c.Inbox.SealIfRead() {
		return false, nil
	}
	for _, e := range open {
		c.keepQuestion(e)
	}
	return true, nil
}
