package agent

import (
	"testing"

	"troupe/internal/dsh"
)

// goalMet is a Lead whose goal is complete, however its last turn ended.
type goalMet struct{ Worker }

func (goalMet) Finished(Turn) (bool, error) { return true, nil }

func TestATurnThatWasRefusedIsNoSuccessWhileAMessageIsUnread(t *testing.T) {
	for _, unread := range []bool{false, true} {
		c := Conversation{Role: goalMet{}, Inbox: &Inbox{}}
		if unread {
			c.Inbox.Restore(Message{ID: "id", Text: "text"})
		}
		c.handle(dsh.Event{Kind: dsh.EventIdle, Reason: "blocked"})
		if !c.over || (c.err != nil) != unread {
			t.Errorf("with unread %t: over is %t, with %v", unread, c.over, c.err)
		}
	}
}
