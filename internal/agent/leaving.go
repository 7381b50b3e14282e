package agent

import (
	"troupe/internal/dsh"
	"troupe/internal/render"
	"troupe/internal/run"
)

// carryOut takes a call of one of the role's tools.
func (c *Conversation) carryOut(tool, args string) (dsh.ToolResult, error) {
	switch {
	case c.Reviewer != nil:
		return c.Reviewer.decide(tool, args)
	case tool == giveUpTool:
		return c.giveUp(args)
	}
	return c.ask(args)
}

// fail makes the run end with an error, whatever the model says next.
func (c *Conversation) fail(err *run.Error) {
	c.failure = err
	c.Transcript.saved(c.SaveEnding(err))
}

// ask takes a question, unless a text from the director is still unread: that may hold the answer.
func (c *Conversation) ask(args string) (dsh.ToolResult, error) {
	question, err := parseQuestion(args)
	if err != nil {
		return dsh.ToolResult{}, err
	}
	if !c.Inbox.SealIfRead() {
		return dsh.ToolResult{Text: questionNotSent}, nil
	}
	c.questions = append(c.questions, question)
	return dsh.ToolResult{Text: questionSent, EndTurn: true}, nil
}

// giveUp takes a worker's reason for failing, unless a text from the director is still unread: that may show a way.
func (c *Conversation) giveUp(args string) (dsh.ToolResult, error) {
	reason, err := parseReason(args)
	if err != nil {
		return dsh.ToolResult{}, err
	}
	if !c.Inbox.SealIfRead() {
		return dsh.ToolResult{Text: giveUpNotSent}, nil
	}
	c.fail(run.Errorf(run.GaveUp, "the worker gave up: %q; resume the run with what it lacks, or change the brief",
		render.Excerpt(c.Transcript.Redact(reason), maxReason)))
	return dsh.ToolResult{Text: gaveUp, EndTurn: true}, nil
}
