package agent

import "slices"

// begin sends the first messages of an attempt, with any steers that wait.
func (c *Conversation) begin(opening Message) error {
	c.first, c.forwarded = opening, map[string]bool{}
	c.Inbox.Reopen()
	for _, steer := range c.Inbox.unread() {
		if c.has(steer.ID) {
			c.markRead(steer.ID)
		}
	}
	if c.Reviewer == nil && (c.Run.Attempt > 1 || opening.ID != c.Run.ID) {
		if err := c.replay(); err != nil {
			return err
		}
	}
	steers, err := c.newSteers()
	if err != nil {
		return err
	}
	messages := []Message{opening}
	c.context.grown = c.Run.HasSession
	switch {
	case c.Fresh && !c.has(HandOffID):
		if messages, err = c.handOff(); err != nil {
			return err
		}
		messages, c.context.grown = slices.DeleteFunc(messages, func(m Message) bool { return c.has(m.ID) }), false
		c.forgetWarnings()
		c.Transcript.Note(handOffNote)
	case opening.Text == "" && len(steers) > 0: // all that a Lead is told is a steer
		messages = nil
	case opening.Text == "" || c.has(opening.ID):
		messages = []Message{c.Role.Continuation()}
		c.Transcript.Note("resumed after an interruption")
	}
	if c.Notice.Text != "" && !c.has(c.Notice.ID) {
		messages = append(messages, c.Notice)
		c.Transcript.Note(c.Notice.Text)
	}
	return c.send(append(messages, steers...)...)
}

// send gives the session messages that it reads in one step.
func (c *Conversation) send(messages ...Message) error {
	if len(messages) == 0 {
		return nil
	}
	if len(c.forwarded) == 0 {
		c.opening = messages[0].ID
	}
	for i, m := range messages {
		c.forwarded[m.ID], messages[i].Text = true, c.MaskKeys(m.Text)
	}
	c.idle = false
	return c.Session.Steer(messages...)
}

func (c *Conversation) forwardSteers() error {
	steers, err := c.newSteers()
	if err != nil {
		return err
	}
	return c.send(steers...)
}

// newSteers are those that the session has yet to be given.
func (c *Conversation) newSteers() (messages []Message, err error) {
	for _, steer := range c.Inbox.unread() {
		if c.forwarded[steer.ID] {
			continue
		}
		if steer.Text, err = c.Role.Receive(steer.Text); steer.Text != "" && err == nil {
			messages = append(messages, steer.Message)
			continue
		}
		c.markRead(steer.ID) // a command is tried only once
		if err != nil {
			return nil, err
		}
	}
	return messages, nil
}

func (c *Conversation) markRead(id string) {
	if id == c.opening {
		c.opening = ""
	}
	if c.Inbox.has(id) && c.Transcript.saved(c.Store.MarkSteerRead(c.Run.Current(), id)) {
		c.Inbox.markRead(id)
		c.loop = loopDetector{} // the director may want the same done again
	}
}

// has reports whether a message was in the context when the session opened.
func (c *Conversation) has(id string) bool { return slices.Contains(c.Session.Messages(), id) }
